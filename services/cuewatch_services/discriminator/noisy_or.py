"""The baseline fusion: each cue is an independent chance that something is wrong."""

from collections.abc import Mapping

import numpy as np
from scipy.special import expit, logit

from cuewatch_core.cues import HIGH_RISK
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cues_pb2 import Cue

_LEAK = 0.02
# The most that a cue with no threshold adds. Together they stay short of high.
_CONTEXT_WEIGHTS = {
    "person": 0.04, "vehicle": 0.01, "face": 0.01, "expression": 0.04,
    "posture": 0.10, "anomaly": 0.10, "congestion": 0.08, "suspicion": 0.45,
}  # fmt: skip
# Sensitivity 0 or 1 moves a threshold this far in log-odds.
_SENSITIVITY_REACH = 2.0
# A little under 1, so that a second danger still adds to a certain one.
_CEILING = 0.99


def chances(cues: Mapping[str, Cue], rules: Rules) -> dict[str, float]:
    """For each cue that says anything, the chance that it alone means trouble. At its threshold, risk is high."""
    found = {}
    for name, cue in cues.items():
        if cue.score <= 0:
            continue
        sensitivity = rules.cue(name).sensitivity
        if cue.threshold:
            margin = logit(min(cue.score, 1 - 1e-9)) - logit(cue.threshold) + _SENSITIVITY_REACH * (2 * sensitivity - 1)
            found[name] = _CEILING * float(expit(1.5 * margin + logit(HIGH_RISK / 10 / _CEILING)))
        else:
            found[name] = _CONTEXT_WEIGHTS.get(name, 0.0) * min(1.0, 2 * sensitivity * cue.score)
    return {name: chance for name, chance in found.items() if chance > 0}


def risk_of(chance_rows: np.ndarray) -> np.ndarray:
    """Risk, 0 to 10, for each row of chances (..., cues)."""
    return 10 * (1 - (1 - _LEAK) * np.prod(1 - chance_rows, axis=-1))
