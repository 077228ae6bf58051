"""XGBoost on the 66 landmark values."""

import numpy as np
import xgboost

from cuewatch_training.posture.examples import Persons

# BlazePose numbers the nose, three points on each eye, and then everything in pairs of left and right.
_OTHER_SIDE = [0, 4, 5, 6, 1, 2, 3, *(point + 1 if point % 2 else point - 1 for point in range(7, 33))]
_ROUNDS = 200
_SETTINGS = {
    "objective": "binary:logistic", "base_score": 0.5, "max_depth": 4, "eta": 0.04, "max_bin": 64,
    "subsample": 0.7, "colsample_bytree": 0.5, "min_child_weight": 10, "nthread": 1,
}  # fmt: skip


def mirrored(skeletons: np.ndarray) -> np.ndarray:
    return (skeletons.reshape(len(skeletons), -1, 2)[:, _OTHER_SIDE] * np.array([-1, 1], np.float32)).reshape(
        skeletons.shape
    )


def fit_trees(persons: Persons, rows: np.ndarray, seed: int) -> bytes:
    skeletons, twice = persons.skeletons[rows], np.tile(rows, 2)
    table = xgboost.DMatrix(
        np.vstack([skeletons, mirrored(skeletons)]), persons.truth[twice], weight=persons.weights[twice]
    )
    return bytes(xgboost.train(_SETTINGS | {"seed": seed}, table, _ROUNDS).save_raw("json"))
