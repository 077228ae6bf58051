"""The band that risk must lie in, whatever the fusion model says. It is what makes a threshold a promise."""

from collections.abc import Callable

import numpy as np

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK
from cuewatch_services.discriminator.features import STRENGTH, TOP_STRENGTH

Fusion = Callable[[np.ndarray], np.ndarray]
"""Tokens (n, cue names, 2) to scores (n,) from 0 to 1. A score never falls when a token rises."""

# Two dangers that both have this strength confirm each other. Suspicion as context never gets there.
CORROBORATING = 5.5
_SECOND_TO_FLOOR = ((0, CORROBORATING, TOP_STRENGTH), (0, HIGH_RISK, 9.95))
# The band has no width at high, so no pile of weak cues crosses it, and it stays low while every danger is faint.
_FLOOR_TO_CEILING = ((0, 3, HIGH_RISK, 8, 10), (3, MEDIUM_RISK, HIGH_RISK, 9, 10))


def floor_of(features: np.ndarray) -> np.ndarray:
    """The least risk for features (..., cue names, 3). Risk is high exactly when this is."""
    ranked = np.sort(features[..., STRENGTH], axis=-1)
    return np.maximum(ranked[..., -1], np.interp(ranked[..., -2], *_SECOND_TO_FLOOR))


def risk_of(features: np.ndarray, fusion: Fusion) -> np.ndarray:
    """Risk, 0 to 10, for features (n, cue names, 3)."""
    floor = floor_of(features)
    return floor + (np.interp(floor, *_FLOOR_TO_CEILING) - floor) * fusion(features[..., :STRENGTH])
