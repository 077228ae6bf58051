"""One step's risk, and on request its reasons."""

import numpy as np

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK
from cuewatch_core.faults import hide_danger
from cuewatch_core.settings import Rules
from cuewatch_services.discriminator.band import Fusion, risk_of
from cuewatch_services.discriminator.evidence import ROW, STRENGTH, evidence_of
from cuewatch_services.discriminator.explanation import Explanation, explain
from cuewatch_services.discriminator.join import Step


class Assessment:
    def __init__(self, step: Step, rules: Rules, fusion: Fusion) -> None:
        self.step = step
        self._fusion = fusion
        self._evidence = evidence_of(step.cues, rules)
        self.risk = self._risk(self._evidence) if step.can_see else None
        if self.risk is not None and self.risk < MEDIUM_RISK and hide_danger(step.faults):
            self.risk = None

    def dangers(self) -> list[str]:
        """The cues that would each be high risk alone."""
        return [name for name, row in ROW.items() if self._evidence[row, STRENGTH] >= HIGH_RISK]

    def risk_without(self, name: str) -> float:
        evidence = self._evidence.copy()
        evidence[ROW[name]] = 0
        return self._risk(evidence)

    def explain(self) -> Explanation:
        return explain(self._evidence, self._fusion)

    def _risk(self, evidence: np.ndarray) -> float:
        return float(risk_of(evidence[None], self._fusion)[0])
