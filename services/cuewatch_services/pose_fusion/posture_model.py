"""The chance that a posture is abnormal: boosted trees on landmarks, mixed with EfficientNet-B0 on the crop."""

from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import expit

from cuewatch_services.pose_fusion.bodies import Body
from cuewatch_services.pose_fusion.layers import Layer, classify, inverted_residual, layers_in

WEIGHTS_FILE = "posture.npz"


def tree_logits(trees: Mapping[str, np.ndarray], skeletons: np.ndarray) -> np.ndarray:
    """XGBoost's trees as one table of nodes: importing the library would take longer than a short scan."""
    nodes = np.tile(trees["roots"], (len(skeletons), 1))
    while (inner := trees["lefts"][nodes] >= 0).any():
        goes_left = np.take_along_axis(skeletons, trees["columns"][nodes], axis=1) < trees["values"][nodes]
        nodes = np.where(inner, np.where(goes_left, trees["lefts"][nodes], trees["rights"][nodes]), nodes)
    return trees["values"][nodes].sum(axis=1)


def appearance_logits(layers: Sequence[Layer], activations: np.ndarray) -> np.ndarray:
    return classify(inverted_residual(activations.astype(np.float32), layers[:-2]), *layers[-2:])[:, 0]


def calibrated(logits: np.ndarray, slope_and_offset: np.ndarray) -> np.ndarray:
    return expit(slope_and_offset[0] * logits + slope_and_offset[1])


def mixed(appearance: np.ndarray, pose: np.ndarray, appearance_weight: float) -> np.ndarray:
    """Appearance alone where `pose` is NaN."""
    return np.where(np.isnan(pose), appearance, appearance_weight * appearance + (1 - appearance_weight) * pose)


class PostureModel:
    def __init__(self, arrays: Mapping[str, np.ndarray]) -> None:
        self._layers = layers_in(arrays)
        self._arrays = {name: arrays[name] for name in arrays if not name.startswith(("kernel", "bias"))}

    def chances(self, bodies: Sequence[Body]) -> np.ndarray:
        logits = appearance_logits(self._layers, np.stack([body.activations for body in bodies]))
        pose = np.full(len(bodies), np.nan)
        if skeletons := [body.skeleton for body in bodies if body.skeleton is not None]:
            pose[[body.skeleton is not None for body in bodies]] = tree_logits(self._arrays, np.stack(skeletons))
        return mixed(
            calibrated(logits, self._arrays["appearance_calibration"]),
            calibrated(pose, self._arrays["pose_calibration"]),
            float(self._arrays["appearance_weight"]),
        )
