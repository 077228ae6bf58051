"""Puts an incident's reasons into one plain sentence."""

from collections.abc import Collection, Mapping

from cuewatch_core.v1.cues_pb2 import Cue

_PHRASES = {
    "weapon": "what looks like a weapon is in view",
    "fire": "what looks like fire is in view",
    "prompt": 'something matches "{detail}"',
    "violence": "the movement looks like a fight",
    "crash": "the movement looks like a crash",
    "anomaly": "the activity is unusual",
    "posture": "someone's posture is unusual",
    "fall": "a person went down and stayed down",
    "expression": "someone looks distressed",
    "congestion": "traffic is congested",
    "intrusion": '{who} in the restricted zone "{detail}"',
    "loitering": '{who} lingering in the zone "{detail}"',
    "suspicion": "suspicious behaviour has built up ({actions})",
}
_WORTH_SAYING = 0.8


def summarise(contributions: Mapping[str, float], cues: Mapping[str, Cue], dangers: Collection[str]) -> str:
    """`contributions` are largest first. A cue that is short of its threshold has not seen what its phrase says."""
    reasons = [name for name in contributions if name in _PHRASES]
    if not reasons:
        return f"The {next(iter(contributions))} cue reached its threshold."
    further = [name for name in reasons[1:] if name in dangers or not cues[name].threshold]
    reasons = reasons[:1] + [name for name in further[:2] if contributions[name] >= _WORTH_SAYING]
    clauses = []
    for name in reasons:
        count = len(cues[name].sightings)
        who = f"{count} people are" if count > 1 else "a person is"
        actions = ", ".join(dict.fromkeys(action.name for action in cues[name].suspicion.actions))
        clauses.append(_PHRASES[name].format(who=who, detail=cues[name].detail, actions=actions))
    sentence = ", and ".join([", ".join(clauses[:-1]), clauses[-1]]) if len(clauses) > 1 else clauses[0]
    return f"{sentence[0].upper()}{sentence[1:]}."
