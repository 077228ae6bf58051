"""How many pictures a second a source gives, which decides whether movement can be read from it."""

import math
from collections import deque
from dataclasses import replace
from statistics import median_low

from cuewatch_core.cue_service import CueReader, ReaderKind
from cuewatch_core.cues import missing
from cuewatch_core.faults import LOW_RATE, OVERLOADED, Fault
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.v1.cues_pb2 import Cue

LOW_RATE_S = 0.35
"""With more time than this between pictures, a blow or a collision falls between two of them."""
_KEPT_INTERVALS = 7


class PictureRate:
    """Goes by the pictures' numbers, which count those that were skipped or dropped, and only while something moves.

    Some recorders keep fewer pictures of a still scene, and that costs nothing.
    """

    def __init__(self) -> None:
        self._intervals_s: deque[float] = deque(maxlen=_KEPT_INTERVALS)
        self._previous: tuple[float, int] | None = None
        self._time_s, self._follows_loss = math.inf, False
        self.interval_s = 0.0
        """The usual time between the source's pictures; 0 until it is known."""

    @property
    def is_low(self) -> bool:
        return self.interval_s > LOW_RATE_S

    @property
    def shortage(self) -> Fault | None:
        """Why the latest picture is too far from the one before to show how things moved."""
        return LOW_RATE if self.is_low else OVERLOADED if self._follows_loss else None

    def observe(self, frame: Frame) -> None:
        is_late = frame.moving and frame.time_s - self._time_s > LOW_RATE_S
        self._time_s, self._follows_loss = frame.time_s, is_late and OVERLOADED.name in frame.faults
        if frame.moving and self._previous and frame.number > self._previous[1]:
            self._intervals_s.append((frame.time_s - self._previous[0]) / (frame.number - self._previous[1]))
        self._previous = (frame.time_s, frame.number) if frame.moving else None
        # A stream often stalls once after its first picture.
        if len(self._intervals_s) >= (1 if frame.last else 2):
            self.interval_s = median_low(self._intervals_s)


class FullRateReader:
    """Stands in for a reader of quick movement, and reports its cues as missing while pictures are too few."""

    def __init__(self, reader: CueReader) -> None:
        self._reader = reader
        self._rate = PictureRate()

    def observe(self, regions: Regions) -> None:
        self._rate.observe(regions.frame)
        # A jump between two pictures would pass for a blow.
        self._reader.observe(Regions(replace(regions.frame, rgb=None), Objects()) if self._rate.shortage else regions)

    def cues(self) -> list[Cue]:
        cues, shortage = self._reader.cues(), self._rate.shortage
        return [missing(cue.name, shortage) for cue in cues] if shortage else cues


def at_full_rate(kind: ReaderKind) -> ReaderKind:
    return replace(kind, make=lambda rules, networks: FullRateReader(kind.make(rules, networks)))
