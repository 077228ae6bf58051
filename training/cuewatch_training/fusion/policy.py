"""The written policy: made-up scenes that tell fusion what to do with combinations that the footage lacks.

1. Cues are independent chances of trouble, as in the noisy-OR. An empty scene is calm.
2. The pairs below are worse together than that.
"""

import numpy as np

from cuewatch_services.discriminator.features import ROW, STRENGTH, VALUE
from cuewatch_services.discriminator.noisy_or import noisy_or

_WORSE_TOGETHER = (
    ("weapon", "violence"), ("weapon", "posture"), ("weapon", "expression"), ("weapon", "intrusion"),
    ("fire", "person"), ("fall", "violence"), ("crash", "fall"), ("intrusion", "suspicion"), ("loitering", "suspicion"),
)  # fmt: skip
_PAIR_CHANCE = 0.5


def policy_targets(features: np.ndarray) -> np.ndarray:
    values, calm = features[..., VALUE], 1 - noisy_or(features[..., :STRENGTH])
    for first, second in _WORSE_TOGETHER:
        calm = calm * (1 - _PAIR_CHANCE * values[:, ROW[first]] * values[:, ROW[second]])
    return 1 - calm
