"""Ordinary footage as a record: every incident in it is false."""

import filecmp
from collections.abc import Callable, Sequence
from pathlib import Path

from cuewatch.calibration.budget import PastIncident, WatchLog, dangers_of
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.errors import InputError
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.incidents_pb2 import Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_core.watching import watched_between
from cuewatch_services.pipeline.replay import cue_reports, judge


def record_of_footage(
    paths: Sequence[Path],
    cameras: Sequence[Rules],
    settings: Settings,
    networks: Networks,
    progress: Callable[[str, float, float | None], None],
) -> WatchLog:
    """The footage is watched at all hours, and stands for all the `cameras` in equal parts."""
    rules, incidents, seen_s = _rules_for_any(cameras).without_hours(), [], 0.0
    cue_seconds = dict.fromkeys(dangers_of(rules), 0.0)
    if not cue_seconds:
        raise InputError("there is nothing to calibrate: every cue that can open an incident is off")
    for path in _without_copies(paths):
        latest: dict[str, Incident] = {}
        before, file_s = None, 0.0
        for message in judge(cue_reports(path, rules, settings, networks), rules, networks):
            if isinstance(message, Incident):
                latest[message.id] = message
            elif isinstance(message, Risk):
                (seconds, names), before = watched_between(before, message), message
                for name in names & cue_seconds.keys():
                    cue_seconds[name] += seconds
                file_s += seconds
                progress(str(path), seen_s + file_s, None)
        seen_s += file_s
        # A picture lasts no time, and has thresholds of its own.
        for incident in latest.values() if file_s else ():
            others = {cue.name: cue for cue in incident.cues if cue.threshold and cue.name != incident.kind}
            incidents.append(PastIncident({incident.kind: incident.moments[0].cue} | others, rules, verdict=False))
    if not any(cue_seconds.values()):
        raise InputError("nothing could be watched: calibration needs video with a live picture, not stills")
    return WatchLog(incidents, {name: seconds / 3600 / len(cameras) for name, seconds in cue_seconds.items()}, [rules])


def _without_copies(paths: Sequence[Path]) -> list[Path]:
    """The same hour seen twice is one hour."""
    by_size: dict[int, list[Path]] = {}
    for path in paths:
        alike = by_size.setdefault(path.stat().st_size, [])
        if not any(filecmp.cmp(path, other, shallow=False) for other in alike):
            alike.append(path)
    return [path for alike in by_size.values() for path in alike]


def _rules_for_any(cameras: Sequence[Rules]) -> Rules:
    """A file does not say which camera it is from, so each cue is as keen as on the keenest, and no zone applies."""
    if len(cameras) == 1:
        return cameras[0]
    cues = {
        name: max((rules.cue(name) for rules in cameras), key=lambda rule: (rule.enabled, rule.sensitivity))
        for name in cue_names()
    }
    watch_for = tuple(dict.fromkeys(prompt for rules in cameras for prompt in rules.watch_for))
    suspicion_opens = any(rules.suspicion_opens_incidents for rules in cameras)
    if len({rules.rotate for rules in cameras}) > 1:
        raise InputError("the site's cameras differ in `rotate`, so footage cannot stand for all: give --camera")
    shared = Rules(cues=cues, rotate=cameras[0].rotate, suspicion_opens_incidents=suspicion_opens)
    return shared.model_copy(update={"watch_for": watch_for})
