"""Scores labelled files through the product's reader, and words the figures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from cuewatch_core.networks.store import Networks
from cuewatch_services.detector.hazards.head import Head
from cuewatch_services.detector.hazards.patches import describe
from cuewatch_training.comparison import Answers
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.hazards.footage import Item
from cuewatch_training.hazards.samples import read
from cuewatch_training.metrics import figures_of, rate_upper_bound
from cuewatch_training.out_of_fold import Series

_FRAME_EVERY_STEPS = 8


@dataclass(frozen=True)
class Result:
    item: Item
    series: Series

    @property
    def peak(self) -> float:
        return max(score for _, score in self.series)

    @property
    def is_normal(self) -> bool:
        return self.item.example.label == NORMAL


def frames_as_stills(items: Sequence[Item]) -> list[Item]:
    """Pictures of normal videos. A head that had learnt "camera footage" for "danger" would fail on them."""
    return [
        replace(
            item,
            example=replace(item.example, source=f"{item.example.source} frames"),
            steps=[replace(step, frame=replace(step.frame, still=True))],
        )
        for item in items
        if item.example.label == NORMAL
        for step in item.steps[_FRAME_EVERY_STEPS::_FRAME_EVERY_STEPS]
        if step.frame.rgb is not None
    ]


def score(name: str, items: Sequence[Item], heads: Sequence[Head], networks: Networks) -> list[Result]:
    """`heads` has one for each fold."""
    return [Result(item, read(name, heads[item.fold], item.steps, partial(describe, networks))) for item in items]


def report(name: str, results: Sequence[Result], heads: Sequence[Head], seed: int) -> str:
    stills = [result for result in results if result.item.is_still]
    videos = [result for result in results if not result.item.is_still]
    return "\n".join(
        [
            *_ranking(name, stills, seed),
            *_alarms(stills, heads),
            *_alarms(videos, heads),
            *_videos(name, videos, heads),
            "",
        ]
    )


def _ranking(name: str, stills: Sequence[Result], seed: int) -> list[str]:
    positives = [result for result in stills if result.item.example.label == name]
    negatives = [result for result in stills if result.is_normal]
    comparisons = {"against all normal pictures": positives + negatives}
    for source in sorted({result.item.example.source for result in negatives}):
        theirs = [result for result in negatives if result.item.example.source == source]
        comparisons[f"against {source}"] = positives + theirs
        comparisons[f"within {source}"] = [
            result for result in positives if result.item.example.source == source
        ] + theirs
    lines = []
    for title, chosen in comparisons.items():
        truth = np.array([not result.is_normal for result in chosen])
        # A fold's threshold needs normal pictures in another fold.
        if truth.any() and len({result.item.fold for result in chosen if result.is_normal}) > 1:
            peaks, groups = (
                np.array([result.peak for result in chosen]),
                [result.item.example.group for result in chosen],
            )
            lines.append(f"Stills {title}: {figures_of(truth, peaks, groups, seed=seed)}")
    return lines


def answers_in(results: Sequence[Result], heads: Sequence[Head]) -> Answers:
    return Answers(np.array([one.peak for one in results]), np.array([_threshold(one, heads) for one in results]))


def _threshold(result: Result, heads: Sequence[Head]) -> float:
    head = heads[result.item.fold]
    return head.still_threshold if result.item.is_still else head.video_threshold


def _is_alarm(result: Result, heads: Sequence[Head]) -> bool:
    return result.peak >= _threshold(result, heads)


def _alarms(results: Sequence[Result], heads: Sequence[Head]) -> list[str]:
    by_kind: dict[str, list[bool]] = {}
    for result in results:
        example = result.item.example
        kind = f"{'stills' if result.item.is_still else 'videos'} of {example.source}, {example.label}"
        by_kind.setdefault(kind, []).append(_is_alarm(result, heads))
    return [f"Incidents on {kind}: {sum(alarms)} of {len(alarms)}" for kind, alarms in sorted(by_kind.items())]


def _videos(name: str, videos: Sequence[Result], heads: Sequence[Head]) -> list[str]:
    lines = []
    for result in videos:
        if result.item.example.label == name or _is_alarm(result, heads):
            threshold = heads[result.item.fold].video_threshold
            first = next(
                (f"incident at {time_s:.1f} s" for time_s, score in result.series if score >= threshold), "missed"
            )
            lines.append(
                f"{result.item.example.path.name} ({result.item.example.label}): peak {result.peak:.3f}, {first}"
            )
    normal = [result for result in videos if result.is_normal]
    if hours := sum(result.series[-1][0] for result in normal) / 3600:
        alarms = sum(_is_alarm(result, heads) for result in normal)
        bound = rate_upper_bound(alarms, hours)
        lines.append(
            f"Normal videos with an incident: {alarms} in {60 * hours:.0f} min; under {bound:.1f} an hour (95%)"
        )
    return lines
