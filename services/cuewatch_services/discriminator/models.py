"""Which fusion and which suspicion coefficients are in use. Training marks a model so only if it beat its baseline."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

import numpy as np

from cuewatch_core.networks.store import Networks
from cuewatch_core.networks.weights import read_once
from cuewatch_services.discriminator.band import Fusion
from cuewatch_services.discriminator.fad import fad
from cuewatch_services.discriminator.noisy_or import noisy_or
from cuewatch_services.discriminator.suspicion.modulator import modulated
from cuewatch_services.discriminator.suspicion.watch import Modulation

FUSION_FILE, SUSPICION_FILE = "fusion.npz", "suspicion.npz"
IN_USE = "in_use"
MARGINS = "margins.{}"
"""In the fusion weights, for each danger: the peak margins of its held-out clips."""


def fusion_in_use(networks: Networks) -> Fusion:
    weights = read_weights(networks.weights(FUSION_FILE))
    return partial(fad, weights) if weights[IN_USE] else noisy_or


def modulation_in_use(networks: Networks) -> Modulation | None:
    weights = read_weights(networks.weights(SUSPICION_FILE))
    return partial(modulated, weights) if weights[IN_USE] else None


@read_once
def read_weights(path: Path) -> Mapping[str, np.ndarray]:
    with np.load(path) as arrays:
        return {name: arrays[name] for name in (IN_USE, *arrays)}
