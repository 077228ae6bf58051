"""Exact Shapley values and pairwise interactions, by scoring every coalition at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from math import comb

import numpy as np


@dataclass(frozen=True)
class Shares:
    baseline: float
    """The empty coalition's value."""
    values: np.ndarray
    """(n,): each player's share of the rest."""
    interactions: np.ndarray
    """(n, n), symmetric, 0 on the diagonal: how much more a pair adds together than apart."""


def _weights(players: int, signs: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The Shapley kernel for a unit among `players` units, in coalitions with so many `others`."""
    by_size = np.array([1 / (players * comb(players - 1, size)) for size in range(players)] or [0.0])
    return signs * by_size.take(others, mode="clip")


@lru_cache(maxsize=20)
def _coalitions(players: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Membership (2^n, n), and the weights that turn coalition values into shares (n, 2^n) and pairs (n, n, 2^n)."""
    members = np.arange(1 << players) >> np.arange(players)[:, None] & 1
    signs, others = 2 * members - 1, members.sum(axis=0) - members
    pairs = _weights(players - 1, signs[:, None] * signs, others[:, None] - members)
    return members.T.astype(bool), _weights(players, signs, others), pairs * (1 - np.eye(players))[..., None]


def shares_of(value_of: Callable[[np.ndarray], np.ndarray], players: int) -> Shares:
    """`value_of` maps (m, n) masks to (m,)."""
    members, singles, pairs = _coalitions(players)
    values = value_of(members)
    return Shares(float(values[0]), singles @ values, pairs @ values)
