"""Trains one cue's head by cross-validation, and measures trained weights."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit, logit

from cuewatch_core.errors import InputError
from cuewatch_services.detector.hazards.head import Head, read_calibration
from cuewatch_training import out_of_fold
from cuewatch_training.comparison import Answers, Candidate, Cases
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.datasets.yolo import label_path
from cuewatch_training.export.hazard_head import averaged, load_scorer
from cuewatch_training.hazards.fitting import fit
from cuewatch_training.hazards.footage import Item, load_items
from cuewatch_training.hazards.report import Result, answers_in, frames_as_stills, report, score
from cuewatch_training.hazards.samples import Collector, Sample
from cuewatch_training.linear import fit_calibration
from cuewatch_training.metrics import FOLDS, threshold_at
from cuewatch_training.recipes import Job

# It finds nothing, so the reader only surveys.
_BLIND = Head(lambda patches: np.full(patches.shape[:2], -20.0))
_STILL_FALSE_POSITIVE_RATE = 0.01
# Log-odds above the worst normal video: the next camera may be worse than any that we have.
_VIDEO_MARGIN = 0.5
# Half an hour of quiet footage is no reason to raise an alarm at even odds.
_MIN_THRESHOLD = 0.7


def train_head(job: Job, name: str, channels: int) -> list[Candidate]:
    _say("Reading the files")
    items = load_items(job, name)
    for label in (name, NORMAL):
        if len({item.fold for item in items if item.is_still and item.example.label == label}) < FOLDS:
            raise InputError(
                f"{job.data}: too few groups of '{label}' pictures to fill {FOLDS} folds; bring 20 or more"
            )
    samples = _collect(job, name, items, channels)
    _say("Fitting a head without each fold")
    scorers = [
        fit([sample for sample in samples if sample.fold != fold], channels, job.seed + fold) for fold in range(FOLDS)
    ]
    heads = [Head(scorer.logits) for scorer in scorers]
    _say("Scoring each file with the head that did not see it")
    raw = score(name, items + frames_as_stills(items), heads, job.networks)

    stills = [result for result in raw if result.item.is_still]
    truth = np.array([not result.is_normal for result in stills])
    slope, intercept = fit_calibration(_log_odds([result.peak for result in stills]), truth)
    results = []
    for result in raw:
        times_s, scores = zip(*result.series, strict=True)
        calibrated = np.where(scores, expit(slope * _log_odds(scores) + intercept), 0.0)
        results.append(replace(result, series=list(zip(times_s, calibrated.tolist(), strict=True))))
    heads = [
        Head(scorer.logits, slope, intercept, *_thresholds([result for result in results if result.item.fold != fold]))
        for fold, scorer in enumerate(scorers)
    ]
    results = [replace(result, head=heads[result.item.fold]) for result in results]
    still, video = _thresholds(results)
    calibration = {"slope": slope, "intercept": intercept, "still_threshold": still, "video_threshold": video}
    np.savez(job.out / f"{name}.npz", allow_pickle=False, **averaged(scorers), **calibration)
    series = {result.item.example: result.series for result in results if not result.item.is_still}
    out_of_fold.save(job, name, series, [head.video_threshold for head in heads])
    _publish(job, name, report(name, results, job.seed))
    judged = [result for result in results[: len(items)] if result.item.example.label in (name, NORMAL)]
    truth, groups = np.array([not one.is_normal for one in judged]), [one.item.example.group for one in judged]
    cases = Cases(truth, groups, f"files labelled '{name}'", f"files labelled '{NORMAL}'")

    def answers_of(weights: Path) -> Answers:
        _say(f"Scoring each file with {weights}")
        return answers_in(score(name, [one.item for one in judged], [_head_in(weights)] * FOLDS, job.networks))

    thresholds = {"still": still, "video": video}
    examples = [item.example for item in items]
    boxes = [label_path(item.example.path) for item in items if len(item.xyxy)]
    return [Candidate(f"{name}.npz", cases, answers_in(judged), answers_of, thresholds, [*examples, *boxes])]


def evaluate_head(job: Job, name: str) -> None:
    heads = [_head_in(job.networks.weights(f"{name}.npz"))] * FOLDS
    items = load_items(job, name)
    results = score(name, items + frames_as_stills(items), heads, job.networks)
    caution = "These figures flatter the weights if they were trained on these files.\n"
    _publish(job, name, caution + report(name, results, job.seed))


def _collect(job: Job, name: str, items: Sequence[Item], channels: int) -> list[Sample]:
    collector = Collector(name, job.networks, job.seed)
    items = [item for item in items if collector.can_learn_from(item)]
    _say("Describing the pictures")
    for item in items:
        collector.add_looks(item, _BLIND)
        collector.add_degraded(item)
    _say("Looking closer wherever a first head finds something")
    # Each half is searched by a head from the other, which makes there the mistakes that a new camera would bring.
    halves = [
        fit([sample for sample in collector.samples if sample.fold % 2 != half], channels, job.seed) for half in (0, 1)
    ]
    for item in items:
        collector.add_looks(item, Head(halves[item.fold % 2].logits))
    return collector.samples


def _head_in(weights: Path) -> Head:
    return Head(load_scorer(weights).logits, **read_calibration(weights))


def _thresholds(results: Sequence[Result]) -> tuple[float, float]:
    """For stills, and for video."""
    stills = np.array([result.peak for result in results if result.is_normal and result.item.is_still])
    videos = [result.peak for result in results if result.is_normal and not result.item.is_still]
    still_threshold = max(_MIN_THRESHOLD, threshold_at(stills, _STILL_FALSE_POSITIVE_RATE))
    video_threshold = max(_MIN_THRESHOLD, expit(_log_odds(videos).max() + _VIDEO_MARGIN)) if videos else still_threshold
    return still_threshold, float(video_threshold)


def _log_odds(probabilities: Sequence[float]) -> np.ndarray:
    return logit(np.clip(probabilities, 1e-15, 1 - 1e-15))


def _publish(job: Job, name: str, text: str) -> None:
    print(text, end="")
    (job.out / f"{name}.txt").write_text(text, encoding="utf-8")


def _say(stage: str) -> None:
    print(f"{stage}...", file=sys.stderr, flush=True)
