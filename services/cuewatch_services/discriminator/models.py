"""Which fusion and which suspicion coefficients are in use. Training marks a model so only if it beat its baseline."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
import structlog

from cuewatch_core.cue_kinds import BUILT_IN
from cuewatch_core.errors import ModelError, TritonError
from cuewatch_core.networks.store import ModelStore, Network, Networks, NetworkSpec, TrainedNetwork
from cuewatch_core.networks.weights import read_once
from cuewatch_services.discriminator.band import Fusion
from cuewatch_services.discriminator.fad import fad
from cuewatch_services.discriminator.noisy_or import noisy_or
from cuewatch_services.discriminator.suspicion.modulator import modulated
from cuewatch_services.discriminator.suspicion.score import Coefficients
from cuewatch_services.discriminator.suspicion.watch import Modulation

FUSION_FILE, SUSPICION_FILE = "fusion.npz", "suspicion.npz"
IN_USE = "in_use"
MARGINS = "margins.{}"
"""In the fusion weights, for each danger: the peak margins of its held-out clips."""
# In bf16, a score could fall when a cue rises.
_OPTIONS = (("precision", "f32"), ("timeout_s", 0.5))
FAD = TrainedNetwork("fad_transformer", FUSION_FILE, (*_OPTIONS, ("cues", len(BUILT_IN))))
MODULATOR = TrainedNetwork("span_modulator", SUSPICION_FILE, _OPTIONS)
_RETRY_S = 10.0

Answer = TypeVar("Answer")
log = structlog.get_logger()


def networks_in_use(store: ModelStore) -> Iterator[NetworkSpec]:
    """A damaged file is for the discriminator to refuse: other services, and training that replaces it, go on."""
    for network in (FAD, MODULATOR):
        with suppress(ModelError):
            yield from filter(None, [_spec_in_use(network, store)])


def fusion_in_use(networks: Networks) -> Fusion:
    spec = _spec_in_use(FAD, networks)
    return _WithBaseline(networks, spec, _fused, noisy_or) if spec else noisy_or


def modulation_in_use(networks: Networks) -> Modulation | None:
    spec = _spec_in_use(MODULATOR, networks)
    return _WithBaseline(networks, spec, modulated, lambda *_: Coefficients()) if spec else None


def _fused(network: Network, tokens: np.ndarray) -> np.ndarray:
    # Most cameras see nothing most of the time, which is not worth a request.
    return fad(network, tokens) if tokens.any() else np.full(len(tokens), network.metadata["empty_scene"])


def _spec_in_use(network: TrainedNetwork, files: Networks | ModelStore) -> NetworkSpec | None:
    path = files.weights(network.file_name)
    return network.spec(path) if read_weights(path)[IN_USE] else None


class _WithBaseline(Generic[Answer]):
    """No incident may wait for Triton, so the model's baseline answers while that is away."""

    def __init__(
        self, networks: Networks, spec: NetworkSpec, model: Callable[..., Answer], baseline: Callable[..., Answer]
    ) -> None:
        self._load, self._model, self._baseline = partial(networks.load, spec), model, baseline
        self._retry_at_s = 0.0
        # Wrong weights must stop the start, and an export must not hold up a camera later.
        with suppress(TritonError):
            self._load()

    def __call__(self, *inputs: Any) -> Answer:
        if time.monotonic() >= self._retry_at_s:
            try:
                return self._model(self._load(), *inputs)
            except TritonError as error:
                log.warning("using the model's baseline for now", cause=str(error))
                self._retry_at_s = time.monotonic() + _RETRY_S
        return self._baseline(*inputs)


@read_once
def read_weights(path: Path) -> Mapping[str, np.ndarray]:
    with np.load(path) as arrays:
        return {name: arrays[name] for name in (IN_USE, *arrays)}
