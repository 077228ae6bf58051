"""The `fall` cue's calibration and threshold. What counts as a fall is measured, not learned."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from cuewatch_core.errors import InputError
from cuewatch_core.linear import LinearHead, load_head
from cuewatch_services.pose_fusion.fall import WEIGHTS_FILE, chance_of_fall
from cuewatch_services.pose_fusion.fall_watch import FallWatch
from cuewatch_training import out_of_fold
from cuewatch_training.comparison import Answers, Candidate, Cases
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.datasets.manifest import Example, load_examples
from cuewatch_training.linear import fit_calibration
from cuewatch_training.metrics import FOLDS, figures_of, fold_of, rate_upper_bound
from cuewatch_training.recipes import Job
from cuewatch_training.replay import regions_of

_FALL = "fall"


@dataclass(frozen=True)
class _Video:
    example: Example
    fold: int
    strengths: out_of_fold.Series

    @property
    def peak(self) -> float:
        return max((strength for _, strength in self.strengths), default=0.0)


def train(job: Job) -> list[Candidate]:
    videos = _watch_all(job)
    head, judged, held_out = _fit(videos), _judged(videos), None
    head.save(job.out / WEIGHTS_FILE)
    if all(len({video.fold for video in videos if video.example.label == label}) > 1 for label in (_FALL, NORMAL)):
        heads = _fold_heads(videos)
        series = {v.example: [(t, chance_of_fall(heads[v.fold], x)) for t, x in v.strengths] for v in videos}
        out_of_fold.save(job, "fall", series, [head.threshold for head in heads])
        _show(videos, heads, job)
        held_out = _answers(judged, heads)
    truth, groups = np.array([v.example.label == _FALL for v in judged]), [v.example.group for v in judged]
    cases = Cases(truth, groups, f"videos labelled '{_FALL}'", f"videos labelled '{NORMAL}'")

    def answers_of(weights: Path) -> Answers:
        return _answers(judged, [load_head(weights)] * FOLDS)

    return [Candidate(WEIGHTS_FILE, cases, held_out, answers_of, {_FALL: head.threshold}, [v.example for v in judged])]


def evaluate(job: Job) -> None:
    videos = _watch_all(job)
    job.write_report("fall", _show(videos, _fold_heads(videos), job))


def _watch_all(job: Job) -> list[_Video]:
    examples = load_examples(job.data, "video")
    _require_both_labels({example.label for example in examples})
    return [_Video(example, fold_of(example.group, job.seed), _watch(example, job)) for example in examples]


def _watch(example: Example, job: Job) -> out_of_fold.Series:
    watch, strengths = FallWatch(job.networks), []
    for regions in regions_of(example.path, job):
        watch.observe(regions)
        if regions.frame.closes_step:
            strengths.append((regions.frame.time_s, max((one.strength for one in watch.fallen()), default=0.0)))
    return strengths


def _require_both_labels(labels: set[str]) -> None:
    if not {_FALL, NORMAL} <= labels:
        raise InputError(f"the fall model needs videos labelled '{_FALL}' and '{NORMAL}', each from several groups")


def _fit(videos: list[_Video]) -> LinearHead:
    """Other labels are left out, since people also fall in fights and crashes."""
    _require_both_labels({video.example.label for video in videos})
    falls, normal = (np.array([v.peak for v in videos if v.example.label == label]) for label in (_FALL, NORMAL))
    # A weaker fall, such as one onto a bed, looks like lying down, which few normal videos show.
    clear = falls[falls > max(1.0, normal.max())]
    if not len(clear):
        raise InputError("no fall stands out from the normal videos; each must show the person upright, then down")
    slope, offset = fit_calibration(np.r_[falls, normal], np.r_[np.ones_like(falls), np.zeros_like(normal)])
    head = LinearHead(np.array([slope]), offset)
    # Midway, so that neither the next fall nor the next ordinary scene has to be much like those seen.
    return LinearHead(head.weights, head.bias, chance_of_fall(head, (normal.max() + clear.min()) / 2))


def _fold_heads(videos: list[_Video]) -> list[LinearHead]:
    return [_fit([video for video in videos if video.fold != fold]) for fold in range(FOLDS)]


def _judged(videos: list[_Video]) -> list[_Video]:
    return [video for video in videos if video.example.label in (_FALL, NORMAL)]


def _answers(videos: list[_Video], heads: list[LinearHead]) -> Answers:
    """`heads` has one for each fold."""
    scores = np.array([chance_of_fall(heads[video.fold], video.peak) for video in videos])
    return Answers(scores, np.array([heads[video.fold].threshold for video in videos]))


def _show(videos: list[_Video], heads: list[LinearHead], job: Job) -> dict[str, object]:
    judged = _judged(videos)
    truth, answers = np.array([video.example.label == _FALL for video in judged]), _answers(judged, heads)
    scores, alarms = answers.scores, answers.alarms
    hours = sum(video.strengths[-1][0] for video in judged if video.example.label == NORMAL) / 3600
    figures = figures_of(truth, scores, [video.example.group for video in judged], 0.0, job.seed)
    caught, false = int(alarms[truth].sum()), int(alarms[~truth].sum())
    bound = rate_upper_bound(false, hours)
    print(f"AUC {figures.auc:.3f} ({figures.auc_interval[0]:.3f} to {figures.auc_interval[1]:.3f}), ", end="")
    print(f"ECE {figures.calibration_error:.3f}; at the threshold, {caught} of {truth.sum()} falls and ", end="")
    print(f"{false} of {(~truth).sum()} normal videos ({hours * 60:.0f} min: under {bound:.1f} an hour, at 95%)")
    for video, alarm in zip(judged, alarms, strict=True):
        if alarm != (video.example.label == _FALL):
            print(f"{'False alarm' if alarm else 'Missed'}: {video.example.path} (strength {video.peak:.2f})")
    return asdict(figures) | {
        "recall": caught / int(truth.sum()),
        "false_positive_rate": false / int((~truth).sum()),
        "false_alarms_an_hour_at_most": bound,
        "strengths": {str(video.example.path): video.peak for video in videos if video.peak},
    }
