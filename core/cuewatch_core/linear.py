"""A trained linear classifier with its alarm threshold, small enough to run in NumPy."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np


@dataclass(frozen=True)
class LinearHead:
    """Standardisation and calibration are folded into the weights."""

    weights: np.ndarray
    bias: float
    threshold: float = 0.0

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias

    def save(self, path: Path) -> None:
        np.savez(path, weights=self.weights.astype(np.float32), bias=self.bias, threshold=self.threshold)


def load_head(path: Path) -> LinearHead:
    return _load(path, path.stat().st_mtime_ns)


@lru_cache(maxsize=16)
def _load(path: Path, changed_ns: int) -> LinearHead:
    with np.load(path) as arrays:
        return LinearHead(arrays["weights"], float(arrays["bias"]), float(arrays["threshold"]))
