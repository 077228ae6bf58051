"""Reads a weights file whole."""

from pathlib import Path

import numpy as np

from cuewatch_core.networks.weights import read_once


@read_once
def read_arrays(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)
