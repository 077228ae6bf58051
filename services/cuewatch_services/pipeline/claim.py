"""A camera's claim on the workers when not all can be served: weighted fair queuing, by the time that it has had."""

import math
from collections.abc import Callable

from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_core.messages import STEP_S, Frame
from cuewatch_core.v1.cues_pb2 import Cue, CueReport
from cuewatch_services.pipeline.warm_up import shows_danger

# Movement, or a sign of danger, is new after this long without any, and is then hurried for as long as most take to
# be confirmed.
_NEW_AFTER_S, _HURRIED_S = 4.0, 3.0
# These cameras may have so many times another's share. One picture can show that a zone was entered, and may be the
# only one that does; other dangers need several pictures, and most of them last.
_HURRIED_SHARES, _ZONED_SHARES = 12, 6
# A camera that has had more than its share waits about this long to make up for it.
_MEMORY_S = 3.0


class Claim:
    def __init__(self, clock: Callable[[], float]) -> None:
        self.is_moving = False
        self.hurried_steps = 0
        """Counted as they are served, or a camera that was kept waiting would lose its claim."""
        self._clock = clock
        self._spent_s, self._charged_s = 0.0, clock()
        self._moved_s = self._suspected_s = self._news_s = -math.inf
        """In the camera's own time."""
        self._watches_zones: dict[str, bool] = {}
        """By service."""

    @property
    def needs_every_picture(self) -> bool:
        return self._moved_s <= self._news_s + _HURRIED_S

    @property
    def served_s(self) -> float:
        """The camera with the least goes first."""
        shares = _HURRIED_SHARES if self.hurried_steps else 1
        return self._recent_s() / (shares * (_ZONED_SHARES if any(self._watches_zones.values()) else 1))

    def see(self, frame: Frame) -> None:
        self.is_moving = frame.moving
        if frame.moving:
            self._moved_s = self._hurry_if_new(self._moved_s, frame.time_s)

    def hear(self, report: CueReport) -> None:
        self._watches_zones[report.service] = any(map(_is_of_zone, report.cues))
        if any(map(_needs_confirming, report.cues)):
            self._suspected_s = self._hurry_if_new(self._suspected_s, report.time_s)

    def charge(self, since_s: float) -> None:
        """For a turn that began then, and ends now."""
        self._spent_s, self._charged_s = self._recent_s() + self._clock() - since_s, self._clock()

    def _recent_s(self) -> float:
        return self._spent_s * math.exp((self._charged_s - self._clock()) / _MEMORY_S)

    def _hurry_if_new(self, last_s: float, now_s: float) -> float:
        if now_s - last_s > _NEW_AFTER_S:
            self._news_s, self.hurried_steps = now_s, round(_HURRIED_S / STEP_S)
        return now_s


def _is_of_zone(cue: Cue) -> bool:
    kind = cue_kinds().get(cue.name)
    return kind is not None and kind.split_by == "zone"


def _needs_confirming(cue: Cue) -> bool:
    """A zone's rule that is broken has alerted already, and more pictures would add nothing."""
    return bool(cue.threshold) and shows_danger(cue) and not (_is_of_zone(cue) and cue.score >= cue.threshold)
