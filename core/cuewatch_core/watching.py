"""Which time counts as watched."""

from cuewatch_core.faults import hide_danger
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING
from cuewatch_core.v1.risk_pb2 import Risk


def watched_between(before: Risk | None, after: Risk) -> tuple[float, set[str]]:
    """The seconds from a camera's message to its next, and the cues that were on. 0 if a danger could go unseen."""
    if before is None or not before.time_s < after.time_s <= before.expires_s:
        return 0.0, set()
    if any(not one.HasField("risk") or hide_danger(one.faults) for one in (before, after)):
        return 0.0, set()
    return after.time_s - before.time_s, {cue.name for cue in after.cues if cue.state != CUE_STATE_MISSING}
