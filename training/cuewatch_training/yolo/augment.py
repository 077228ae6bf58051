"""The paper's augmentation. Ultralytics does the geometry and colour; the camera faults are ours."""

import random
from typing import Any

import cv2
import numpy as np

BUILT_IN = {
    "mosaic": 1.0,
    "scale": 0.5,
    "translate": 0.1,
    "degrees": 10.0,
    "fliplr": 0.5,
    "hsv_h": 0.015,
    "hsv_s": 0.7,
    "hsv_v": 0.4,
}
_FAULT_CHANCE = 0.3
_NOISE_RANGE = (0.01 * 255, 0.03 * 255)


def with_camera_faults(sample: dict[str, Any]) -> dict[str, Any]:
    """Motion blur, an erased patch and sensor noise, each by chance, on the picture in `sample["img"]`."""
    # Ultralytics seeds this module, for each worker.
    chance = np.random.default_rng(random.getrandbits(64))
    picture = sample["img"].astype(np.float32)
    height, width = picture.shape[:2]
    if chance.random() < _FAULT_CHANCE:
        reach = int(chance.integers(1, 5))
        start = (0, int(chance.integers(2 * reach + 1)))
        streak = cv2.line(np.zeros((2 * reach + 1,) * 2, np.float32), start, (2 * reach, 2 * reach - start[1]), 1.0)
        picture = cv2.filter2D(picture, -1, streak / streak.sum())
    if chance.random() < _FAULT_CHANCE:
        x, y, across, down = (
            chance.uniform([0, 0, 0.05, 0.05], [0.8, 0.8, 0.2, 0.2]) * np.tile([width, height], 2)
        ).astype(int)
        picture[y : y + down, x : x + across] = chance.uniform(0, 255, 3)
    if chance.random() < _FAULT_CHANCE:
        picture += chance.standard_normal(picture.shape, np.float32) * chance.uniform(*_NOISE_RANGE)
    return sample | {"img": picture.clip(0, 255).astype(np.uint8)}
