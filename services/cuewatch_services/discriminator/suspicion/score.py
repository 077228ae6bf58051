"""One person's suspicion: s(t) = sum of f over current actions + sum of f exp(-decay (t - end)) over past ones."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

_FREQUENCY_WINDOW_S = 120.0
_KEPT_ACTIONS = 16


class Coefficients(NamedTuple):
    duration: float = 0.1
    """The paper's alpha, per second."""
    frequency: float = 0.15
    """The paper's beta."""
    decay: float = 0.03
    """The paper's gamma, per second."""


@dataclass
class Act:
    """One occurrence of an action."""

    name: str
    start_s: float
    end_s: float
    confidence: float
    weight: float
    count: int
    """1 the first time that this person does it, 2 the second time within two minutes, and so on."""

    def effect(self, coefficients: Coefficients) -> float:
        duration = 1 + math.tanh(coefficients.duration * (self.end_s - self.start_s))
        return self.weight * duration * math.log1p(coefficients.frequency * self.count)


@dataclass
class Score:
    """All past actions decay alike, so one number stands for them however many there were."""

    time_s: float
    current: dict[str, Act] = field(default_factory=dict)
    past: float = 0.0
    recent: list[Act] = field(default_factory=list)
    """The latest past actions, for counting repeats and for showing."""

    def begin(self, name: str, time_s: float, weight: float) -> Act:
        count = 1 + sum(act.name == name and time_s - act.end_s <= _FREQUENCY_WINDOW_S for act in self.recent)
        self.current[name] = Act(name, time_s, time_s, 0.0, weight, count)
        return self.current[name]

    def advance(self, time_s: float, coefficients: Coefficients, gap_s: float) -> float:
        """The score now. An action that has not been seen for more than `gap_s` is past, and fades from now on."""
        self.past *= math.exp(-coefficients.decay * (time_s - self.time_s))
        self.time_s = time_s
        for act in [act for act in self.current.values() if time_s - act.end_s > gap_s]:
            del self.current[act.name]
            self.past += act.effect(coefficients) * math.exp(-coefficients.decay * (time_s - act.end_s - gap_s))
            self.recent = [*self.recent, act][-_KEPT_ACTIONS:]
        return self.past + sum(act.effect(coefficients) for act in self.current.values())
