"""Puts the discriminator's transformer on Triton, where the weights in use ask for the transformer."""

import hashlib
import time
from functools import partial
from pathlib import Path

import numpy as np
import structlog

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.store import SHIPPED_WEIGHTS, Networks, NetworkSpec
from cuewatch_core.settings import Settings
from cuewatch_services.discriminator.band import Fusion
from cuewatch_services.discriminator.fad import fad
from cuewatch_services.discriminator.models import FUSION_FILE, fusion_in_use, read_weights
from cuewatch_services.discriminator.noisy_or import noisy_or

_RETRY_S = 10.0
log = structlog.get_logger()


def fad_spec(weights: Path) -> NetworkSpec:
    """Named by the weights' content, so that no replica is answered by older ones."""
    source = weights.name if weights.parent == SHIPPED_WEIGHTS else str(weights.absolute())
    # In bf16, a score could fall when a cue rises.
    options = (("precision", "f32"),)
    return NetworkSpec("fad_transformer", source, hashlib.sha256(weights.read_bytes()).hexdigest(), options)


def fusion_networks(networks: Networks) -> list[NetworkSpec]:
    return [] if fusion_in_use(networks) is noisy_or else [fad_spec(networks.weights(FUSION_FILE))]


def cluster_fusion(settings: Settings, networks: Networks) -> Fusion:
    on_triton = settings.cluster.triton and fusion_networks(networks)
    return _FadOnTriton(networks) if on_triton else fusion_in_use(networks)


class _FadOnTriton:
    """No incident may wait for Triton, so while it is away the same code runs here."""

    def __init__(self, networks: Networks) -> None:
        path = networks.weights(FUSION_FILE)
        self._networks, self._spec, self._fad = networks, fad_spec(path), partial(fad, read_weights(path))
        self._retry_at_s = 0.0

    def __call__(self, tokens: np.ndarray) -> np.ndarray:
        # Most cameras see nothing most of the time, which is not worth a request.
        if tokens.any() and time.monotonic() >= self._retry_at_s:
            try:
                return self._fad(tokens, self._networks.load(self._spec))
            except ModelError as error:
                log.warning("fusing in this process for now", cause=str(error))
                self._retry_at_s = time.monotonic() + _RETRY_S
        return self._fad(tokens)
