"""The baseline fusion: each cue is an independent chance that something is wrong."""

import numpy as np

from cuewatch_core.cues import CUE_NAMES
from cuewatch_services.discriminator.evidence import VALUE

_LEAK = 0.02
# The chance that a cue at its highest means trouble.
_DANGER_WEIGHT = 0.9
_CONTEXT_WEIGHTS = {
    "person": 0.04, "vehicle": 0.01, "face": 0.01, "expression": 0.04,
    "posture": 0.10, "anomaly": 0.10, "congestion": 0.04, "suspicion": 0.10,
}  # fmt: skip
_WEIGHTS = np.array([_CONTEXT_WEIGHTS.get(name, _DANGER_WEIGHT) for name in CUE_NAMES])


def noisy_or(tokens: np.ndarray) -> np.ndarray:
    return 1 - (1 - _LEAK) * np.prod(1 - _WEIGHTS * tokens[..., VALUE], axis=-1)
