"""Joins one camera's cue reports by event time, without waiting for ever on a service that is behind."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_DEGRADED, CAMERA_STATUS_ONLINE, CameraStatus
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING, Cue, CueReport

DEADLINE_S = 3.0


@dataclass(frozen=True)
class Step:
    time_s: float
    cues: dict[str, Cue]
    status: CameraStatus
    last: bool


class Join:
    def __init__(self, services: Sequence[str]) -> None:
        self._services = services
        self._progress_s: dict[str, float] = {}
        self._first_s = math.inf
        self._done_s = -math.inf
        self._pending: dict[float, dict[str, CueReport]] = {}
        self._cue_names: dict[str, list[str]] = {}
        self._late: list[Cue] = []

    def add(self, report: CueReport) -> Iterator[Step]:
        """The steps that this report completes, in order. A report that was seen before changes nothing."""
        if report.time_s <= self._progress_s.get(report.service, -math.inf) and not report.last:
            return
        self._first_s = min(self._first_s, report.time_s)
        self._progress_s[report.service] = report.time_s
        self._cue_names[report.service] = [cue.name for cue in report.cues]
        if report.time_s > self._done_s or report.last:
            self._pending.setdefault(report.time_s, {})[report.service] = report
        else:
            self._late = list(_strongest([*self._late, *report.cues]).values())
        progress = [self._progress_s.get(service, self._first_s - 1e-6) for service in self._services]
        newest_s = max(self._progress_s.values())
        complete_s = min((time_s for time_s in progress if newest_s - time_s <= DEADLINE_S), default=newest_s)
        yield from self._steps_until(complete_s)

    def drain(self) -> Iterator[Step]:
        return self._steps_until(math.inf)

    def _steps_until(self, until_s: float) -> Iterator[Step]:
        for time_s in sorted(time_s for time_s in self._pending if time_s <= until_s):
            reports = self._pending.pop(time_s)
            absent = [service for service in self._services if service not in reports]
            missing = [
                Cue(name=name, state=CUE_STATE_MISSING)
                for service in absent
                for name in self._cue_names.get(service, ())
            ]
            # A late danger counts in the next step. A late calm says nothing about now, so that cue stays missing.
            late = [cue for cue in self._late if cue.threshold and cue.score >= cue.threshold / 2]
            on_time = [cue for service in sorted(reports) for cue in reports[service].cues]
            self._late, self._done_s = [], time_s
            any_report = next(iter(reports.values()))
            status = (
                CAMERA_STATUS_DEGRADED if absent and any_report.status == CAMERA_STATUS_ONLINE else any_report.status
            )
            yield Step(time_s, _strongest([*missing, *on_time, *late]), status, any_report.last)


def _strongest(cues: list[Cue]) -> dict[str, Cue]:
    """One cue for each name; of equals, the first."""
    best: dict[str, Cue] = {}
    for cue in cues:
        if cue.name not in best or cue.score > best[cue.name].score:
            best[cue.name] = cue
    return best
