"""Carries boxes from one picture to the next by optical flow, which costs a hundredth of a detection."""

import cv2
import numpy as np

from cuewatch_core.pictures import size_of

# Where a box most surely lies on its object: for a person, the head and trunk, since legs swing.
_GRID = np.array([(x, y) for x in (0.35, 0.5, 0.65) for y in (0.15, 0.28, 0.41, 0.54)], np.float32)
_LUCAS_KANADE = {"winSize": (8, 8), "maxLevel": 2, "flags": cv2.OPTFLOW_USE_INITIAL_FLOW}
_MAX_ROUND_TRIP_PX = 1.5
_REACH_PX = 48
_MIN_POINTS = 3


def box_shifts(before: np.ndarray, after: np.ndarray, xyxy: np.ndarray, expected_xy: np.ndarray) -> np.ndarray:
    """How far each box moved between two grey pictures, (n, 2) in fractions; NaN where flow lost it."""
    size_wh = np.array(size_of(before), np.float32)
    inside = xyxy[:, None, :2] + _GRID * (xyxy[:, None, 2:] - xyxy[:, None, :2])
    starts = (inside * size_wh).reshape(-1, 2).astype(np.float32)
    guesses = ((inside + expected_xy[:, None]) * size_wh).reshape(-1, 2).astype(np.float32)
    # Most of the cost is pyramids, so they are built only around the points.
    points = np.vstack([starts, guesses])
    x1, y1 = corner = ((points.min(axis=0) - _REACH_PX).clip(0, size_wh - _REACH_PX).clip(0) // 4 * 4).astype(int)
    x2, y2 = (points.max(axis=0).clip(0) + _REACH_PX).astype(int)
    before, after = before[y1:y2, x1:x2], after[y1:y2, x1:x2]
    starts, guesses = starts - corner.astype(np.float32), guesses - corner.astype(np.float32)
    ends, found, _ = cv2.calcOpticalFlowPyrLK(before, after, starts, guesses.copy(), **_LUCAS_KANADE)
    returns, found_back, _ = cv2.calcOpticalFlowPyrLK(after, before, ends, ends - guesses + starts, **_LUCAS_KANADE)
    sound = (found & found_back).ravel().astype(bool) & (np.hypot(*(returns - starts).T) < _MAX_ROUND_TRIP_PX)
    # The median of each box's sound points. Sorting puts the others, as NaN, last.
    moves = np.sort(np.where(sound[:, None], (ends - starts) / size_wh, np.nan).reshape(len(xyxy), -1, 2), axis=1)
    rows, counts = np.arange(len(xyxy)), sound.reshape(len(xyxy), -1).sum(axis=1)
    medians = (moves[rows, (counts - 1) // 2] + moves[rows, counts // 2]) / 2
    return np.where(counts[:, None] >= _MIN_POINTS, medians, np.nan)
