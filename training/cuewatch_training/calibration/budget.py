"""Chooses the sensitivities that keep false incidents within a budget at the least cost in recall."""

import math
import re
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from cuewatch_core.cues import HIGH_RISK
from cuewatch_core.errors import InputError
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.discriminator.band import floor_of
from cuewatch_services.discriminator.evidence import evidence_of, shift_of
from cuewatch_services.discriminator.models import FUSION_FILE, read_weights
from cuewatch_training.metrics import rate_upper_bound

MARGINS = "margins.{}"
"""In the fusion weights: how far each held-out clip of a danger peaked above its threshold."""
_HOURS = {"hour": 1, "day": 24, "week": 168, "month": 720}
_NOTCHES = 100


def parse_budget(text: str) -> float:
    """False incidents an hour, from text such as `1/day`."""
    match = re.fullmatch(rf"(\d{{1,6}}(?:\.\d{{1,6}})?)/({'|'.join(_HOURS)})", text.replace(" ", "").lower())
    if match is None or not float(match[1]):
        raise InputError(f"'{text}' is not a budget such as 1/day; give a number above 0 per {', '.join(_HOURS)}")
    return float(match[1]) / _HOURS[match[2]]


@dataclass(frozen=True)
class PastIncident:
    cues: dict[str, Cue]
    """Those with a threshold, each at its strongest."""
    rules: Rules
    """Its camera's, as they are now."""
    verdict: bool | None
    """Whether it was real; None if nobody has said."""

    def opens(self, limits: Mapping[str, float]) -> bool:
        return bool(floor_of(evidence_of(self.cues, limited(self.rules, limits))) >= HIGH_RISK)


def limited(rules: Rules, limits: Mapping[str, float]) -> Rules:
    return rules.overridden_by(Rules.model_validate({"cues": lowered(rules, limits)}))


def lowered(rules: Rules, limits: Mapping[str, float]) -> dict[str, float]:
    """The limits that lie below the present sensitivities."""
    return {name: limit for name, limit in limits.items() if limit < rules.cue(name).sensitivity}


@dataclass(frozen=True)
class Record:
    """What happened on one camera or site, and for how long it was watched."""

    incidents: list[PastIncident]
    hours: float
    """Of the whole site at once, not summed over its cameras."""
    cameras: Sequence[Rules]

    def opened(self, verdict: bool | None, limits: Mapping[str, float]) -> list[PastIncident]:
        return [one for one in self.incidents if one.verdict is verdict and one.opens(limits)]

    def sensitivity(self, name: str) -> float:
        return max(rules.cue(name).sensitivity for rules in self.cameras)


class Recall:
    """The share of held-out clips that a cue catches at a sensitivity."""

    def __init__(self, networks: Networks) -> None:
        self._weights = read_weights(networks.weights(FUSION_FILE))

    def clips(self, name: str) -> int:
        return len(self._weights.get(MARGINS.format(name), ()))

    def at(self, name: str, sensitivity: float) -> float:
        """For a cue with no such clips, the sensitivity itself, so that a longer way down still costs more."""
        if not self.clips(name):
            return sensitivity
        return float(np.mean(self._weights[MARGINS.format(name)] + shift_of(sensitivity) >= 0))


def propose(record: Record, per_hour: float, recall: Recall) -> dict[str, float]:
    """Upper limits for sensitivities. Only incidents known to be false count, so no real one is tuned away unseen."""
    limits: dict[str, float] = {}
    false = record.opened(False, limits)
    while (excess := len(false) - math.floor(per_hour * record.hours)) > 0:
        moves = []
        for name in sorted({name for one in false for name in one.cues}):
            present = limits.get(name, record.sensitivity(name))
            notches = sorted(n for one in false if (n := _silencing(one, name, present, limits)) is not None)[::-1]
            real = record.opened(True, limits)
            for notch in set(notches[:excess]):
                lost = sum(not one.opens(limits | {name: notch}) for one in real)
                cost = recall.at(name, present) - recall.at(name, notch) + 0.1 * (present - notch) + lost
                moves.append((cost / min(sum(other >= notch for other in notches), excess), name, notch))
        if not moves:
            break
        _, name, limits[name] = min(moves)
        false = [one for one in false if one.opens(limits)]
    return limits


def _silencing(incident: PastIncident, name: str, present: float, limits: Mapping[str, float]) -> float | None:
    """The highest sensitivity of one cue at which the incident would not have opened."""
    if name not in incident.cues or incident.opens({**limits, name: 0.0}):
        return None
    notches = range(math.ceil(present * _NOTCHES - 1e-9))
    return (
        bisect_left(notches, True, key=lambda notch: incident.opens({**limits, name: notch / _NOTCHES})) - 1
    ) / _NOTCHES


def hours_to_promise(incidents: int, limits: Mapping[str, float], per_hour: float) -> float:
    """How long a record with so many incidents must be, to show the budget with 95% confidence.

    A limit sits just past the worst incident that it removed, which new footage will match as often, so each counts.
    """
    return rate_upper_bound(incidents + len(limits), 1.0) / per_hour
