"""The baseline fusion: each cue is an independent chance that something is wrong."""

import numpy as np

from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_services.discriminator.features import VALUE

_LEAK = 0.02
_WEIGHTS = np.array([kind.weight for kind in cue_kinds().values()])


def noisy_or(tokens: np.ndarray) -> np.ndarray:
    return 1 - (1 - _LEAK) * np.prod(1 - _WEIGHTS * tokens[..., VALUE], axis=-1)
