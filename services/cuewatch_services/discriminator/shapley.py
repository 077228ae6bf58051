"""Exact Shapley values, by scoring every coalition at once."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np
from scipy.special import comb


@lru_cache(maxsize=20)
def _coalitions(players: int) -> tuple[np.ndarray, np.ndarray]:
    """Membership (2^n, n), and the weights (n, 2^n) that turn coalition values into Shapley values."""
    members = (np.arange(1 << players)[:, None] >> np.arange(players) & 1).astype(bool)
    others = members.sum(axis=1, keepdims=True) - members
    return members, (np.where(members, 1.0, -1.0) / (players * comb(players - 1, others))).T


def shapley_values(value_of: Callable[[np.ndarray], np.ndarray], players: int) -> tuple[float, np.ndarray]:
    """The empty coalition's value and each player's share of the rest. `value_of` maps (m, n) masks to (m,)."""
    members, weights = _coalitions(players)
    values = value_of(members)
    return float(values[0]), weights @ values
