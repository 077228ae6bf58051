"""A trained linear classifier with its alarm threshold, small enough to run in NumPy."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuewatch_core.networks.weights import read_once


@dataclass(frozen=True)
class LinearHead:
    """Standardisation and calibration are folded into the weights."""

    weights: np.ndarray
    bias: float
    threshold: float = 0.0

    def logits(self, features: np.ndarray) -> np.ndarray:
        return features @ self.weights + self.bias

    def packed(self) -> np.ndarray:
        """The weights and then the bias, for a file that holds several heads."""
        return np.append(self.weights, self.bias).astype(np.float32)

    @classmethod
    def unpacked(cls, packed: np.ndarray) -> "LinearHead":
        return cls(packed[:-1], float(packed[-1]))

    def save(self, path: Path) -> None:
        np.savez(path, weights=self.weights.astype(np.float32), bias=self.bias, threshold=self.threshold)


@read_once
def load_head(path: Path) -> LinearHead:
    with np.load(path) as arrays:
        return LinearHead(arrays["weights"], float(arrays["bias"]), float(arrays["threshold"]))
