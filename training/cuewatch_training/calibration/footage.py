"""Ordinary footage as a record: every incident in it is false."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cuewatch_core.cues import CUE_NAMES
from cuewatch_core.errors import InputError
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.incidents_pb2 import Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_training.calibration.budget import PastIncident, Record
from cuewatch_training.risk.playback import judge, record


def record_of_footage(
    paths: Sequence[Path],
    cameras: Sequence[Rules],
    settings: Settings,
    networks: Networks,
    progress: Callable[[str, float, float | None], None],
) -> Record:
    """The footage is watched at all hours, and stands for all the `cameras` in equal parts."""
    rules, incidents, seen_s = _rules_for_any(cameras).without_hours(), [], 0.0
    for path in paths:
        latest: dict[str, Incident] = {}
        time_s = 0.0
        for message in judge(record(path, rules, settings, networks), rules, networks):
            if isinstance(message, Incident):
                latest[message.id] = message
            elif isinstance(message, Risk):
                seen_s += message.time_s - time_s if message.HasField("risk") else 0.0
                time_s = message.time_s
                progress(str(path), seen_s, None)
        for incident in latest.values():
            cues = [*incident.cues, *(moment.cue for moment in incident.moments)]
            incidents.append(PastIncident({cue.name: cue for cue in cues if cue.threshold}, rules, verdict=False))
    if not seen_s:
        raise InputError("there is no video to judge: calibration needs footage, not pictures")
    return Record(incidents, seen_s / 3600 / len(cameras), [rules])


def _rules_for_any(cameras: Sequence[Rules]) -> Rules:
    """A file does not say which camera it is from, so each cue is as keen as on the keenest, and no zone applies."""
    if len(cameras) == 1:
        return cameras[0]
    cues = {
        name: max((rules.cue(name) for rules in cameras), key=lambda rule: (rule.enabled, rule.sensitivity))
        for name in CUE_NAMES
    }
    watch_for = tuple(dict.fromkeys(prompt for rules in cameras for prompt in rules.watch_for))
    suspicion_opens = any(rules.suspicion_opens_incidents for rules in cameras)
    return Rules(cues=cues, suspicion_opens_incidents=suspicion_opens).model_copy(update={"watch_for": watch_for})
