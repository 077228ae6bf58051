"""Notices that decoding has fallen behind a live stream, so that only key frames are decoded until it has caught up."""

import math

_MAX_LAG_S = 3.0
_MIN_GAIN_S = 0.05


class Lag:
    def __init__(self) -> None:
        self._least_s = self._last_s = math.inf
        self._is_skipping = False

    def must_skip(self, stamp_s: float, now_s: float) -> bool:
        """Ask at each key frame, with its timestamp and any steady clock."""
        offset_s = now_s - stamp_s
        # If skipping gains nothing, the packets are not waiting here: the camera's own clock has slipped.
        if offset_s < self._least_s or (self._is_skipping and offset_s > self._last_s - _MIN_GAIN_S):
            self._least_s = offset_s
        self._last_s = offset_s
        self._is_skipping = offset_s - self._least_s > _MAX_LAG_S / (3 if self._is_skipping else 1)
        return self._is_skipping
