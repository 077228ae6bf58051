"""DCNN-II, the other pose branch: a small MobileNetV3-like network that looks at a drawing of the 33 landmarks."""

from functools import partial

import cv2
import numpy as np
import torch

from cuewatch_training.convolutional import dcnn, fit, outputs
from cuewatch_training.posture.appearance import person_loss
from cuewatch_training.posture.examples import Persons
from cuewatch_training.posture.trees import mirrored

_SIDE = 112
_ARMS, _LEGS, _TRUNK = (255, 0, 0), (0, 255, 0), (0, 0, 255)
_STROKES = (
    ([7, 3, 2, 1, 0, 4, 5, 6, 8, 10, 9], _TRUNK),
    ([11, 12, 24, 23, 11], _TRUNK),
    ([11, 13, 15, 17, 19, 21], _ARMS),
    ([12, 14, 16, 18, 20, 22], _ARMS),
    ([23, 25, 27, 29, 31], _LEGS),
    ([24, 26, 28, 30, 32], _LEGS),
)
_EPOCHS = 4
_RATE = 2e-3


def drawing_logits(persons: Persons, seed: int, train_rows: np.ndarray, rows: np.ndarray) -> np.ndarray:
    torch.manual_seed(seed)
    network, random = dcnn(3, classes=1), np.random.default_rng(seed)

    def either_way(batch: np.ndarray) -> torch.Tensor:
        skeletons = persons.skeletons[batch]
        return _drawn(np.where(random.random((len(batch), 1)) < 0.5, skeletons, mirrored(skeletons)))

    fit(network, either_way, partial(person_loss, persons), train_rows, epochs=_EPOCHS, rate=_RATE, seed=seed)
    return outputs(network, lambda batch: _drawn(persons.skeletons[batch]), rows)[:, 0]


def _drawn(skeletons: np.ndarray) -> torch.Tensor:
    canvases = np.zeros((len(skeletons), _SIDE, _SIDE, 3), np.uint8)
    for canvas, skeleton in zip(canvases, skeletons, strict=True):
        points = ((0.9 * skeleton.reshape(-1, 2) + 0.5) * _SIDE).astype(np.int32)
        for stroke, colour in _STROKES:
            cv2.polylines(canvas, [points[stroke]], False, colour, 2)
    return torch.from_numpy(canvases).permute(0, 3, 1, 2) / 255
