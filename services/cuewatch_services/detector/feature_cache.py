"""Keeps a camera's convolutional features, and computes them again only where its picture has changed.

The detector's transformer still sees the whole picture, so its answers differ about as much as sensor noise makes them.
"""

import math
from itertools import combinations

import cv2
import numpy as np

from cuewatch_core.networks.store import Network

_CELL_PX, _SPOTS_A_SIDE = 32, 8
_CHANGE_GREYS, _FULL_CONTRAST, _LEAST_SPOTS = 24, 40.0, 6
# Each size of window is compiled and kept, so there are few: these shares of the picture's sides.
_SIDE_SHARES = (0.25, 0.5, 0.75, 1.0)
_CALL_COSTS_CELLS = 8
_MOST_PATCHES = 12
# What changes too faintly to be noticed waits for this many detections at most.
_WHOLE_EVERY = 16

Cells = tuple[int, int, int, int]
"""Corners, in cells."""


class FeatureCache:
    def __init__(self) -> None:
        self._features = self._spots = np.zeros(0)
        self._reuses = _WHOLE_EVERY

    def features(self, canvas: np.ndarray, trunk: Network) -> np.ndarray:
        """(1, rows, columns, channels). Every canvas has the same size."""
        rows, columns = (math.ceil(side / _CELL_PX) for side in canvas.shape[:2])
        spots = cv2.resize(canvas, (columns * _SPOTS_A_SIDE, rows * _SPOTS_A_SIDE), interpolation=cv2.INTER_AREA)
        windows = windows_over(_changed_cells(self._spots, spots)) if self._reuses < _WHOLE_EVERY else None
        if windows is None:
            self._features, self._spots, self._reuses = trunk(canvas[None])[0].copy(), spots, 0
            return self._features
        self._reuses += 1
        for x1, y1, x2, y2 in windows:
            (part,) = trunk(canvas[None, y1 * _CELL_PX : y2 * _CELL_PX, x1 * _CELL_PX : x2 * _CELL_PX])
            # A window's outer cells lack their surroundings, except at the picture's own edge.
            left, top, right, bottom = x1 + (x1 > 0), y1 + (y1 > 0), x2 - (x2 < columns), y2 - (y2 < rows)
            self._features[:, top:bottom, left:right] = part[:, top - y1 : bottom - y1, left - x1 : right - x1]
            inside = np.s_[top * _SPOTS_A_SIDE : bottom * _SPOTS_A_SIDE, left * _SPOTS_A_SIDE : right * _SPOTS_A_SIDE]
            self._spots[inside] = spots[inside]
        return self._features


def _changed_cells(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    # At night everything is faint, people included.
    limit = _CHANGE_GREYS * np.clip(after[::2, ::2, 1].std() / _FULL_CONTRAST, 0.4, 1)
    red, green, blue = cv2.split(cv2.absdiff(before, after))
    differs = np.maximum(np.maximum(red, green), blue) > limit
    rows = len(differs) // _SPOTS_A_SIDE
    return differs.reshape(rows, _SPOTS_A_SIDE, -1, _SPOTS_A_SIDE).sum(axis=(1, 3)) >= _LEAST_SPOTS


def windows_over(changed: np.ndarray) -> list[Cells] | None:
    """Cheap windows that hold each changed cell with a cell to spare all round. None if the whole costs no more."""
    rows, columns = changed.shape

    def window(patch: Cells) -> Cells:
        (x1, x2), (y1, y2) = _widened(patch[0], patch[2], columns), _widened(patch[1], patch[3], rows)
        return x1, y1, x2, y2

    def cost(patch: Cells) -> int:
        x1, y1, x2, y2 = window(patch)
        return (x2 - x1) * (y2 - y1) + _CALL_COSTS_CELLS

    stats = cv2.connectedComponentsWithStats(changed.view(np.uint8))[2][1:]
    patches = [(x, y, x + width, y + height) for x, y, width, height, _ in stats.tolist()]
    if len(patches) > _MOST_PATCHES:
        return None
    while len(patches) > 1:
        saving, first, second = max(
            (cost(a) + cost(b) - cost(_around(a, b)), a, b) for a, b in combinations(patches, 2)
        )
        if saving < 0:
            break
        patches = [*(patch for patch in patches if patch not in (first, second)), _around(first, second)]
    return list(map(window, patches)) if sum(map(cost, patches)) < rows * columns else None


def _around(first: Cells, second: Cells) -> Cells:
    return min(first[0], second[0]), min(first[1], second[1]), max(first[2], second[2]), max(first[3], second[3])


def _widened(start: int, end: int, whole: int) -> tuple[int, int]:
    start, end = max(start - 1, 0), min(end + 1, whole)
    length = next(length for share in _SIDE_SHARES if (length := math.ceil(share * whole)) >= end - start)
    start = min(max(start - (length - (end - start)) // 2, 0), whole - length)
    return start, start + length
