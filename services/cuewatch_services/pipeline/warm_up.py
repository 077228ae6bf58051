"""Keeps a service that has lost track of a camera from calling it calm.

After a restart, a gap in the frames or a failed network, readers have no history: a fight scores 0 until a window has
filled. Reported as it is, that could close an incident and open it again as another.
"""

import math

from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_DEGRADED, CAMERA_STATUS_ONLINE
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING, Cue, CueReport

WARM_UP_S = 5.0
# A danger is confirmed over several pictures, and a still camera sends one only every few seconds.
_WARM_UP_PICTURES = 3
_GAP_S = 4.0
# Some cameras are this slow of themselves, so the shorter gap counts only where frames were dropped.
_DROPPED_GAP_S = 1.25


def shows_danger(cue: Cue) -> bool:
    return cue.score >= (cue.threshold or 1) / 2


class WarmUp:
    """One camera's."""

    def __init__(self, longest_gap_s: float = _GAP_S) -> None:
        self._longest_gap_s = longest_gap_s
        self._since_s, self._seen_s = 0.0, -math.inf
        self._pictures = 0

    def observe(self, time_s: float, *, has_picture: bool, after_drops: bool = False) -> None:
        gap_s = abs(time_s - self._seen_s)
        if gap_s == math.inf or gap_s > (_DROPPED_GAP_S if after_drops else self._longest_gap_s):
            self._since_s, self._pictures = time_s, 0
        self._pictures += has_picture
        self._seen_s = time_s

    def restart(self) -> None:
        self._seen_s = -math.inf

    @property
    def is_cold(self) -> bool:
        return self._seen_s - self._since_s < WARM_UP_S or self._pictures < _WARM_UP_PICTURES

    def qualify(self, report: CueReport) -> None:
        """Signs of danger stand. All else is missing."""
        if not self.is_cold or report.status != CAMERA_STATUS_ONLINE:
            return
        report.status = CAMERA_STATUS_DEGRADED
        for cue in report.cues:
            if not shows_danger(cue):
                cue.CopyFrom(Cue(name=cue.name, state=CUE_STATE_MISSING))
