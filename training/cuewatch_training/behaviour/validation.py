"""Cross-validates a behaviour model by group, and fits the one that ships."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np
from scipy.special import expit

from cuewatch_core.errors import InputError
from cuewatch_core.linear import LinearHead
from cuewatch_services.behaviour.violence_model import ViolenceModel
from cuewatch_training.behaviour.clips import TubeClip
from cuewatch_training.behaviour.labels import anomaly_truth, violence_truth
from cuewatch_training.behaviour.look_head import fit_look_head
from cuewatch_training.behaviour.tube_head import fit_tube_head
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.linear import fit_calibration
from cuewatch_training.metrics import FOLDS, fold_of, threshold_at
from cuewatch_training.out_of_fold import Series, peaks_of

_NOTHING_LOGIT = -10.0
# The share of normal clips that may reach the threshold of `violence`.
_FALSE_POSITIVE_RATE = 0.023


@dataclass(frozen=True)
class Validated:
    model: LinearHead | ViolenceModel
    """Trained on everything; calibrated, and its threshold chosen, on out-of-fold scores."""
    series: list[Series]
    """For each clip, from the model that did not see its group."""
    thresholds: list[float]
    """For each fold, chosen on the others."""

    @property
    def peaks(self) -> np.ndarray:
        return peaks_of(self.series)


class _Folds:
    def __init__(self, clips: Sequence[TubeClip], truth_of: Callable[[str], bool | None], seed: int) -> None:
        verdicts = [truth_of(clip.example.label) for clip in clips]
        self.clips, self.truth = clips, np.array(verdicts, bool)
        self.normal = np.array([clip.example.label == NORMAL for clip in clips])
        self.of_clip = np.array([fold_of(clip.example.group, seed) for clip in clips])
        labelled = np.array([verdict is not None for verdict in verdicts])
        self.training_rows = [labelled & (self.of_clip != fold) for fold in range(FOLDS + 1)]
        """Without each fold in turn, and last with all."""
        moving = np.array([bool(clip.windows) for clip in clips])
        if min(len(set(self.of_clip[kind & moving])) for kind in (self.truth, self.normal)) < 2:
            raise InputError("training needs moving footage of the event and of `normal`, each from several groups")

    def tube_heads(self) -> list[LinearHead]:
        return [fit_tube_head(list(compress(self.clips, rows)), self.truth[rows]) for rows in self.training_rows]

    def calibrations(self, models: Sequence[LinearHead | ViolenceModel]) -> list[tuple[float, float]]:
        peaks = np.array([max(_NOTHING_LOGIT, *(logit for _, logit in steps)) for steps in self._logits(models)])
        return [fit_calibration(peaks[rows], self.truth[rows]) for rows in self.training_rows]

    def series(self, models: Sequence[LinearHead | ViolenceModel]) -> list[Series]:
        return [[(time_s, float(expit(logit))) for time_s, logit in steps] for steps in self._logits(models)]

    def _logits(self, models: Sequence[LinearHead | ViolenceModel]) -> list[Series]:
        return [clip.logit_series(models[fold]) for clip, fold in zip(self.clips, self.of_clip, strict=True)]


def validate_anomaly(clips: Sequence[TubeClip], seed: int) -> Validated:
    """It gets no threshold, and only adds context."""
    folds = _Folds(clips, anomaly_truth, seed)
    raw = folds.tube_heads()
    pairs = zip(raw, folds.calibrations(raw), strict=True)
    heads = [LinearHead(head.weights * slope, head.bias * slope + offset) for head, (slope, offset) in pairs]
    return Validated(heads[-1], folds.series(heads), [0.0] * FOLDS)


def validate_violence(clips: Sequence[TubeClip], seed: int, add_looks: Callable[[list[LinearHead]], None]) -> Validated:
    """`add_looks` is given a head of movement for each clip, and adds the second looks that it asks for."""
    folds = _Folds(clips, violence_truth, seed)
    movements = folds.tube_heads()
    held_out = [movements[fold] for fold in folds.of_clip]
    add_looks(held_out)
    raw = []
    for movement, rows in zip(movements, folds.training_rows, strict=True):
        if len(set(folds.truth[rows & [bool(clip.looks) for clip in clips]])) < 2:
            raise InputError("training needs `normal` footage that is lively enough to be taken for a fight")
        look = fit_look_head(list(compress(clips, rows)), folds.truth[rows], list(compress(held_out, rows)))
        raw.append(ViolenceModel(movement, look))
    pairs = zip(raw, folds.calibrations(raw), strict=True)
    models = [replace(model, slope=slope, offset=offset) for model, (slope, offset) in pairs]
    validated = Validated(models[-1], folds.series(models), [])
    *thresholds, final = (
        threshold_at(validated.peaks[rows & folds.normal], _FALSE_POSITIVE_RATE) for rows in folds.training_rows
    )
    return replace(validated, model=replace(models[-1], threshold=final), thresholds=thresholds)
