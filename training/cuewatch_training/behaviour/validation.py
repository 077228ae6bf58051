"""Cross-validates a spot head by group, and fits the one that ships."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.special import expit

from cuewatch_core.errors import InputError
from cuewatch_core.linear import LinearHead
from cuewatch_training.behaviour.clips import Clip
from cuewatch_training.behaviour.spot_head import fit_spot_head
from cuewatch_training.datasets.manifest import NORMAL
from cuewatch_training.linear import fit_calibration
from cuewatch_training.metrics import FOLDS, fold_of, threshold_at
from cuewatch_training.out_of_fold import Series

_NOTHING_LOGIT = -8.0


@dataclass(frozen=True)
class Validated:
    head: LinearHead
    """Trained on everything; calibrated, and its threshold chosen, on out-of-fold scores."""
    series: list[Series]
    """For each clip, from the head that did not see its group."""
    thresholds: list[float]
    """For each fold, chosen on the others."""

    @property
    def peaks(self) -> np.ndarray:
        return np.array([max(score for _, score in steps) for steps in self.series])


def cross_validate(
    clips: Sequence[Clip], truth_of: Callable[[str], bool | None], seed: int, false_positive_rate: float | None
) -> Validated:
    """With no `false_positive_rate` the cue gets no threshold, and only adds context."""
    verdicts = [truth_of(clip.example.label) for clip in clips]
    labelled, truth = np.array([verdict is not None for verdict in verdicts]), np.array(verdicts, bool)
    normal = np.array([clip.example.label == NORMAL for clip in clips])
    folds = np.array([fold_of(clip.example.group, seed) for clip in clips])
    moving = np.array([bool(clip.windows) for clip in clips])
    if min(len(set(folds[kind & moving])) for kind in (truth, normal)) < 2:
        raise InputError("training needs moving footage of the event and of `normal`, each from several groups")

    def fit(rows: np.ndarray) -> LinearHead:
        return fit_spot_head(list(compress(clips, rows & labelled)), truth[rows & labelled])

    heads = [fit(folds != fold) for fold in range(FOLDS)]
    raw = [max(logit for _, logit in clip.logit_series(heads[fold])) for clip, fold in zip(clips, folds, strict=True)]
    raw_peaks = np.maximum(raw, _NOTHING_LOGIT)

    def calibrated(head: LinearHead, rows: np.ndarray) -> LinearHead:
        slope, offset = fit_calibration(raw_peaks[rows & labelled], truth[rows & labelled])
        return LinearHead(head.weights * slope, head.bias * slope + offset)

    heads = [calibrated(head, folds != fold) for fold, head in enumerate(heads)]
    series = [
        [(time_s, float(expit(logit))) for time_s, logit in clip.logit_series(heads[fold])]
        for clip, fold in zip(clips, folds, strict=True)
    ]
    everything = np.ones(len(clips), bool)
    validated = Validated(calibrated(fit(everything), everything), series, [0.0] * FOLDS)
    if false_positive_rate is None:
        return validated
    peaks = validated.peaks
    thresholds = [threshold_at(peaks[normal & (folds != fold)], false_positive_rate) for fold in range(FOLDS)]
    head = replace(validated.head, threshold=threshold_at(peaks[normal], false_positive_rate))
    return Validated(head, series, thresholds)
