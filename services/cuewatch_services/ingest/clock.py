"""Turns a stream's timestamps, which can jump, repeat or be absent, into time that only goes forward."""

import time

_MAX_FILE_GAP_S = 30.0
# A live stream that is silent for longer has already timed out, so a larger gap is a jump.
_MAX_LIVE_GAP_S = 5.0
_DRIFT_TOLERANCE_S = 1.0
_DRIFT_CORRECTION = 0.002


class FrameClock:
    def __init__(self, start_s: float, nominal_fps: float | None, *, live: bool = False) -> None:
        self.now_s = start_s
        self.interval_s = 1 / nominal_fps if nominal_fps and 0.1 <= nominal_fps <= 240 else 1 / 25
        """The last believable time between two pictures; it stands in where a timestamp is not."""
        self._live = live
        self._started = False
        self._last_stamp_s: float | None = None

    def tick(self, stamp_s: float | None, unseen: int = 0) -> float:
        """The time of the next picture, given its timestamp and how many before it were not decoded."""
        if stamp_s is not None and self._last_stamp_s is not None:
            gap_s = (stamp_s - self._last_stamp_s) / (1 + unseen)
            if 1e-4 < gap_s <= (_MAX_LIVE_GAP_S if self._live else _MAX_FILE_GAP_S):
                self.interval_s = gap_s
        if self._started:
            step_s = self.interval_s * (1 + unseen)
            self.now_s += step_s * self._pace(self.now_s + step_s)
        self._started, self._last_stamp_s = True, stamp_s
        return self.now_s

    def _pace(self, time_s: float) -> float:
        """A camera's crystal gains or loses seconds a day, which would end up as stale or future times."""
        behind_s = time.time() - time_s if self._live else 0.0
        if abs(behind_s) < _DRIFT_TOLERANCE_S:
            return 1.0
        return 1 + _DRIFT_CORRECTION if behind_s > 0 else 1 - _DRIFT_CORRECTION
