"""Scores every person with branches, calibrations and a mixing weight that did not see that person's fold."""

from collections.abc import Callable

import numpy as np

from cuewatch_services.pose_fusion.posture import TrackSmoother
from cuewatch_services.pose_fusion.posture_model import calibrated, mixed
from cuewatch_training.linear import fit_calibration
from cuewatch_training.metrics import auc, auc_interval, calibration_error, mcnemar_p
from cuewatch_training.out_of_fold import Series, peaks_of
from cuewatch_training.posture.examples import Persons

_MIXING_STEPS = 101


def held_out_logits(
    persons: Persons, usable: np.ndarray, logits_of: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """`logits_of` trains on its first rows and scores its second. NaN where not `usable`."""
    logits = np.full(len(usable), np.nan)
    for fold in np.unique(persons.folds[usable]):
        rows = np.flatnonzero(usable & (persons.folds == fold))
        logits[rows] = logits_of(np.flatnonzero(usable & (persons.folds != fold) & (persons.weights > 0)), rows)
    return logits


def fit_mixture(persons: Persons, appearance: np.ndarray, pose: np.ndarray, known: np.ndarray) -> dict[str, np.ndarray]:
    """From both branches' held-out logits in the `known` rows: their calibrations, and the weight of least log loss."""
    known = known & (persons.weights > 0)
    both = known & persons.has_pose
    of_appearance = np.array(fit_calibration(appearance[known], persons.truth[known]))
    of_pose = np.array(fit_calibration(pose[both], persons.truth[both]))
    chances = calibrated(appearance[both], of_appearance), calibrated(pose[both], of_pose)
    weight = min(
        np.linspace(0, 1, _MIXING_STEPS),
        key=lambda weight: -np.log(1 - np.abs(persons.truth[both] - mixed(*chances, weight))) @ persons.weights[both],
    )
    return {"appearance_calibration": of_appearance, "pose_calibration": of_pose, "appearance_weight": np.array(weight)}


def held_out_chances(persons: Persons, appearance: np.ndarray, pose: np.ndarray) -> np.ndarray:
    """(3, persons): by appearance, by pose, and mixed."""
    chances = np.empty((3, len(pose)))
    for fold in np.unique(persons.folds):
        rows = persons.folds == fold
        mixture = fit_mixture(persons, appearance, pose, ~rows)
        by_appearance = calibrated(appearance[rows], mixture["appearance_calibration"])
        by_pose = calibrated(pose[rows], mixture["pose_calibration"])
        chances[:, rows] = by_appearance, by_pose, mixed(by_appearance, by_pose, float(mixture["appearance_weight"]))
    return chances


def cue_series(persons: Persons, chances: np.ndarray) -> list[Series]:
    """For each video, the cue at each step, smoothed as the reader does."""
    found = []
    for number, video in enumerate(persons.videos):
        of_video, smoother, series = chances[persons.video_rows == number], TrackSmoother(), []
        (view_steps, view_ids), track_ids = video.arrays["in_view"].T, video.arrays["track_ids"]
        for step, time_s in enumerate(video.arrays["times_s"].tolist()):
            read = (video.arrays["steps"] == step) & ~np.isnan(of_video)
            scores = smoother.update(view_ids[view_steps == step], zip(track_ids[read], of_video[read], strict=True))
            series.append((time_s, max(scores.values(), default=0.0)))
        found.append(series)
    return found


def figures(persons: Persons, chances: np.ndarray, default: np.ndarray, seed: int) -> dict[str, float]:
    """Persons count only if they have a pose, so that all rows of the table judge the same ones."""
    rows = (persons.weights > 0) & persons.has_pose
    truth, scores, video_rows = persons.truth[rows], chances[rows], persons.video_rows[rows]
    groups = [persons.videos[row].example.group for row in video_rows]
    low, high = auc_interval(truth, scores, groups, seed)
    right, default_right = (scores >= 0.5) == truth, (default[rows] >= 0.5) == truth
    # McNemar's test assumes independent cases, which bodies from one video are not.
    one_each = np.unique(video_rows, return_index=True)[1]
    judged = np.unique(persons.video_rows[persons.weights > 0])
    peaks = peaks_of(cue_series(persons, chances))
    return {
        "person_auc": auc(truth, scores),
        "person_auc_low": low,
        "person_auc_high": high,
        "accuracy": float(right.mean()),
        "calibration_error": calibration_error(truth, scores),
        "mcnemar_p": mcnemar_p(right[one_each], default_right[one_each]),
        "video_auc": auc(np.isin(judged, persons.video_rows[persons.truth]), peaks[judged]),
    }
