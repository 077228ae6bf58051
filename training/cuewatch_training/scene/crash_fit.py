"""Fits the crash model from labels on whole clips, and scores clips as the reader does."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from cuewatch_core.linear import LinearHead
from cuewatch_services.scene.crash_model import NO_LOGIT, CrashModel, ProposalSmoother
from cuewatch_training.linear import fit_head
from cuewatch_training.metrics import FOLDS, threshold_at
from cuewatch_training.scene.crash_clips import CrashClip

Logits = dict[float, float]
"""By time, for the steps of one clip that have proposals."""
_STRENGTHS = {"paths": 0.2, "looks": 0.001}
_MAX_PROPOSALS_PER_CLIP = 20
# Ordinary traffic from the sources that the crashes came from, against all else. Without it, "a road" would do.
_SAME_SOURCE_WEIGHT = 1.5
_CRASH_WEIGHT = 0.5
_FALSE_POSITIVE_RATE = 0.002
_TAIL = 10


def _fit_head(clips: Sequence[CrashClip], kind: str) -> LinearHead:
    """A crash clip does not say which vehicle crashed. Take the busiest in each step, then the one that scores most."""
    steps = [(clip, step) for clip in clips for step in clip.steps]
    sources = {clip.example.source for clip in clips if clip.is_crash}
    chosen = [[0] if clip.is_crash else list(range(len(step.places))) for clip, step in steps]
    owners = [clip for (clip, _), rows in zip(steps, chosen, strict=True) for _ in rows]
    truth = np.array([clip.is_crash for clip in owners])
    _, clip_numbers, sizes = np.unique([id(clip) for clip in owners], return_inverse=True, return_counts=True)
    weights = np.minimum(1, _MAX_PROPOSALS_PER_CLIP / sizes[clip_numbers])
    alike = ~truth & np.array([clip.example.source in sources for clip in owners])
    if alike.any() and (others := weights[~truth & ~alike].sum()):
        weights[alike] *= _SAME_SOURCE_WEIGHT * others / weights[alike].sum()
    weights[truth] *= _CRASH_WEIGHT * weights[~truth].sum() / weights[truth].sum()

    def fit(chosen: list[list[int]]) -> LinearHead:
        features = np.vstack([step.features[kind][rows] for (_, step), rows in zip(steps, chosen, strict=True)])
        return fit_head(features, truth, weights, _STRENGTHS[kind])

    first = fit(chosen)
    best = [[int(first.logits(step.features[kind]).argmax())] for _, step in steps]
    return fit([one if clip.is_crash else rows for (clip, _), one, rows in zip(steps, best, chosen, strict=True)])


def fit_model(clips: Sequence[CrashClip]) -> CrashModel:
    return CrashModel(_fit_head(clips, "paths"), _fit_head(clips, "looks"))


def held_out_logits(clips: Sequence[CrashClip]) -> list[Logits]:
    models = [fit_model([clip for clip in clips if clip.fold != fold]) for fold in range(FOLDS)]
    return [logits_in(clip, models[clip.fold]) for clip in clips]


def logits_in(clip: CrashClip, model: CrashModel) -> Logits:
    smoother, series = ProposalSmoother(), {}
    for step in clip.steps:
        proposals = zip(step.features["paths"], step.features["looks"], strict=True)
        logits = np.array([model.logit(paths, partial(np.asarray, looks)) for paths, looks in proposals])
        series[step.time_s] = float(smoother.smooth(step.time_s, step.places, logits).max())
    return series


def peaks_of(logits: Sequence[Logits]) -> np.ndarray:
    return np.array([max(steps.values(), default=NO_LOGIT) for steps in logits])


def alarm_level(ordinary_peaks: np.ndarray) -> float:
    """Past the ordinary clips by the mean excess of their highest few, since a new camera may top them all."""
    highest = np.sort(ordinary_peaks)[-_TAIL - 1 :]
    return threshold_at(ordinary_peaks, _FALSE_POSITIVE_RATE) + float((highest - highest[0]).sum() / _TAIL)
