"""Puts an incident's reasons into one plain sentence."""

from collections.abc import Mapping

from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_core.v1.cues_pb2 import Cue

_PHRASES = {name: kind.phrase for name, kind in cue_kinds().items() if kind.phrase}
_WORTH_SAYING = 0.8


def summarise(kind: str, contributions: Mapping[str, float], cues: Mapping[str, Cue]) -> str:
    """The danger, then the context that mattered. `contributions` are largest first."""
    if kind not in _PHRASES:
        return f"The {kind} cue reached its threshold."
    context = [name for name in contributions if name in _PHRASES and not cues[name].threshold]
    reasons = [kind, *(name for name in context[:2] if contributions[name] >= _WORTH_SAYING)]
    clauses = []
    for name in reasons:
        count = len(cues[name].sightings)
        who = f"{count} people are" if count > 1 else "a person is"
        actions = ", ".join(dict.fromkeys(action.name for action in cues[name].suspicion.actions))
        clauses.append(_PHRASES[name].format(who=who, detail=cues[name].detail, actions=actions))
    sentence = ", and ".join([", ".join(clauses[:-1]), clauses[-1]]) if len(clauses) > 1 else clauses[0]
    return f"{sentence[0].upper()}{sentence[1:]}."
