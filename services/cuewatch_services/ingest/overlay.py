"""Finds the clock that many cameras burn into the picture. It would hold the motion gate open for ever."""

import math

import cv2
import numpy as np

_TICKS = 4
_TICK_TOLERANCE_S = 0.3
_FORGOTTEN_AFTER_S = 10.0
# In shares of the picture: the seconds' digits, how near the top or bottom they are, and the text to their left.
_DIGITS_WH, _EDGE, _TEXT_WIDTH = (0.1, 0.08), 0.2, 0.3
_NOWHERE: tuple[slice, slice] = np.s_[:0, :0]


class ClockOverlay:
    """A clock is a small spot near the top or bottom that changes once a second while nothing else does."""

    def __init__(self) -> None:
        self.place = _NOWHERE
        self._spot = (0, 0, 0, 0)
        self._ticks = 0
        self._ticked_s = -math.inf

    def observe(self, changed: np.ndarray, time_s: float) -> None:
        if self.place != _NOWHERE:
            if changed[self.place].any():
                self._ticked_s = time_s
            elif time_s - self._ticked_s > _FORGOTTEN_AFTER_S:
                self.place, self._ticks = _NOWHERE, 0
        elif changed.any():
            self._learn(changed, time_s)

    def _learn(self, changed: np.ndarray, time_s: float) -> None:
        height, width = changed.shape
        x, y, w, h = cv2.boundingRect(changed.view(np.uint8))
        left, top, right, bottom = self._spot
        left, top, right, bottom = min(left, x), min(top, y), max(right, x + w), max(bottom, y + h)
        is_small = right - left <= _DIGITS_WH[0] * width and bottom - top <= _DIGITS_WH[1] * height
        is_near_edge = bottom <= _EDGE * height or top >= (1 - _EDGE) * height
        gap_s = time_s - self._ticked_s
        # An encoder goes on sharpening a new digit for a picture or two.
        if is_small and is_near_edge and gap_s <= _TICK_TOLERANCE_S:
            return
        if is_small and is_near_edge and abs(gap_s - 1) <= _TICK_TOLERANCE_S:
            self._spot, self._ticks = (left, top, right, bottom), self._ticks + 1
        else:
            self._spot, self._ticks = (x, y, x + w, y + h), 1
        self._ticked_s = time_s
        if self._ticks >= _TICKS:
            self.place = np.s_[max(top - 1, 0) : bottom + 1, max(left - round(_TEXT_WIDTH * width), 0) : right + 2]
