"""Cameras on which something happens again and again, to time alerts while the machine is overloaded."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import cuewatch
from benchmarks.fleet.footage import SECONDS
from cuewatch_core.settings import Settings
from tests.support.rtsp import RtspServer

# A scan's incident and a live one are the same if their times differ by less than this, since a camera's clock drifts.
_SLACK_S = 1.0
_SHORTEST_STAY_S = 4.0


class Entry(NamedTuple):
    delay_s: float
    """Infinite if there was no alert before the next entry."""
    was_called_calm: bool


@dataclass
class Alarmed:
    """One looped video, whose zone is entered at known times: those at which an unhurried scan confirms it."""

    name: str
    camera: dict[str, Any]
    started_s: float
    onsets_s: Sequence[float]
    heard_s: list[float] = field(default_factory=list)
    calm_s: list[float] = field(default_factory=list)
    """The times for which its risk was given, and low."""

    def entries(self, since_s: float, until_s: float) -> Iterator[Entry]:
        loops = range(int((until_s - self.started_s) / SECONDS) + 2)
        onsets_s = [self.started_s + loop * SECONDS + onset_s for loop in loops for onset_s in self.onsets_s]
        for onset_s, next_s in pairwise(onsets_s):
            if since_s <= onset_s <= until_s:
                late_s = (at_s - onset_s for at_s in self.heard_s if onset_s - _SLACK_S <= at_s < next_s - _SLACK_S)
                was_called_calm = any(_SLACK_S < at_s - onset_s < _SHORTEST_STAY_S for at_s in self.calm_s)
                yield Entry(next(late_s, math.inf), was_called_calm)


def onsets_in(video: Path, zone: dict[str, Any]) -> list[float]:
    incidents = cuewatch.scan(video, Settings(defaults={"zones": [zone]})).incidents
    return [one.start_s for one in incidents if one.kind == "intrusion" and one.start_s > _SLACK_S]


@contextmanager
def alarmed(rtsp: RtspServer, name: str, video: Path, zone: dict[str, Any], onsets_s: list[float]) -> Iterator[Alarmed]:
    with rtsp.camera(name, video) as source:
        yield Alarmed(name, {"id": name, "source": source, "zones": [zone]}, time.time(), onsets_s)
