"""One step's risk, and on request its reasons."""

from dataclasses import dataclass

import numpy as np

from cuewatch_core.cues import HIGH_RISK
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_DEGRADED, CAMERA_STATUS_ONLINE
from cuewatch_services.discriminator import noisy_or
from cuewatch_services.discriminator.join import Step
from cuewatch_services.discriminator.shapley import shapley_values


@dataclass(frozen=True)
class Explanation:
    baseline: float
    contributions: dict[str, float]
    """Largest first."""


class Assessment:
    def __init__(self, step: Step, rules: Rules) -> None:
        self.step = step
        chances = noisy_or.chances(step.cues, rules)
        self._names, self._chances = list(chances), np.array(list(chances.values()))
        known = step.status in (CAMERA_STATUS_ONLINE, CAMERA_STATUS_DEGRADED)
        self.risk = float(noisy_or.risk_of(self._chances)) if known else None

    def dangers(self) -> list[str]:
        """The cues that would each be high risk alone."""
        alone = noisy_or.risk_of(self._chances[:, None])
        return [name for name, risk in zip(self._names, alone, strict=True) if risk >= HIGH_RISK]

    def explain(self) -> Explanation:
        baseline, values = shapley_values(lambda masks: noisy_or.risk_of(masks * self._chances), len(self._names))
        return Explanation(baseline, {self._names[index]: float(values[index]) for index in np.argsort(-values)})
