"""Trained linear classifiers with their alarm thresholds, small enough to run in NumPy."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from cuewatch_core.networks.weights import read_arrays, read_once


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


@read_once
def load_head(path: Path) -> LinearHead:
    with np.load(path) as arrays:
        return LinearHead(arrays["weights"], float(arrays["bias"]), float(arrays["threshold"]))


@dataclass(frozen=True, kw_only=True)
class CalibratedHeads:
    """Linear heads, the fields of a subclass, whose joint logit has one Platt calibration and one threshold."""

    slope: float = 1.0
    offset: float = 0.0
    threshold: float = 0.0

    def save(self, path: Path) -> None:
        heads = {name: head for name, head in vars(self).items() if isinstance(head, LinearHead)}
        arrays: dict[str, Any] = {name: np.append(h.weights, h.bias).astype(np.float32) for name, h in heads.items()}
        np.savez(path, calibration=[self.slope, self.offset, self.threshold], **arrays)

    @classmethod
    def read(cls, path: Path) -> Self:
        arrays = read_arrays(path)
        slope, offset, threshold = arrays.pop("calibration").tolist()
        heads = {name: LinearHead(array[:-1], float(array[-1])) for name, array in arrays.items()}
        return cls(**heads, slope=slope, offset=offset, threshold=threshold)
