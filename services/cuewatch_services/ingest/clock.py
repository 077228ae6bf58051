"""Turns a stream's timestamps, which can jump, repeat or be absent, into time that only goes forward."""

import time
from collections import deque
from statistics import median_low

_MAX_FILE_GAP_S = 30.0
# A live stream that is silent for longer has already timed out, so a larger gap is a jump.
_MAX_LIVE_GAP_S = 5.0
_DRIFT_TOLERANCE_S = 1.0
_DRIFT_CORRECTION = 0.002
# A camera may begin with a burst of what it had buffered. Further ahead than this, its timestamps run fast.
_MAX_LEAD_S = 5.0


class FrameClock:
    def __init__(self, start_s: float, nominal_fps: float | None, *, live: bool = False) -> None:
        self.now_s = start_s
        self.interval_s = 1 / nominal_fps if nominal_fps and 0.1 <= nominal_fps <= 240 else 1 / 25
        """The time between the last two pictures. Where a timestamp is not believable, the usual time stands in."""
        self._intervals_s: deque[float] = deque(maxlen=5)
        self._live = live
        self._steady_origin_s: float | None = None
        """Our time, less the steady clock's, at the first picture."""
        self._last_stamp_s: float | None = None

    def tick(self, stamp_s: float | None, unseen: int = 0) -> float:
        """The time of the next picture, given its timestamp and how many before it were not decoded."""
        gap_s = 0.0 if stamp_s is None or self._last_stamp_s is None else (stamp_s - self._last_stamp_s) / (1 + unseen)
        self._last_stamp_s = stamp_s
        if 1e-4 < gap_s <= (_MAX_LIVE_GAP_S if self._live else _MAX_FILE_GAP_S):
            self._intervals_s.append(gap_s)
            self.interval_s = gap_s
        elif self._intervals_s:
            self.interval_s = median_low(self._intervals_s)
        if self._steady_origin_s is None:
            # A live camera's first picture waits for a key frame, which can come 10 s after the connection.
            self.now_s = max(self.now_s, time.time()) if self._live else self.now_s
            self._steady_origin_s = self.now_s - time.monotonic()
        else:
            step_s = self.interval_s * (1 + unseen)
            if self._live:
                room_s = self._steady_origin_s + time.monotonic() + _MAX_LEAD_S - self.now_s
                step_s = max(min(step_s * self._pace(self.now_s + step_s), room_s), 1e-4)
            self.now_s += step_s
        return self.now_s

    def _pace(self, time_s: float) -> float:
        """A camera's crystal gains or loses seconds a day, which would end up as stale or future times."""
        behind_s = time.time() - time_s
        if abs(behind_s) < _DRIFT_TOLERANCE_S:
            return 1.0
        return 1 + _DRIFT_CORRECTION if behind_s > 0 else 1 - _DRIFT_CORRECTION
