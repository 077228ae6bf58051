"""Runs networks on a Triton server that holds the repository written by `cuewatch triton`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from tritonclient.grpc import InferenceServerClient, InferInput
from tritonclient.utils import InferenceServerException, triton_to_np_dtype

from cuewatch_core.errors import TritonError
from cuewatch_core.networks.store import Backbones, ModelStore, NetworkSpec
from cuewatch_core.settings.analysis import ModelSettings

_TIMEOUT_S = 30.0
_CHANNEL = [
    ("grpc.max_send_message_length", -1),
    ("grpc.max_receive_message_length", -1),
    # By default gRPC waits up to two minutes before it tries a restarted server again.
    ("grpc.max_reconnect_backoff_ms", 1000),
    # A node that dies closes no connection, and calls would go to it until TCP gives up, many minutes later.
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 10_000),
    # Spreads calls over the replicas behind a headless Service.
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.dns_min_time_between_resolutions_ms", 2000),
]


class TritonNetwork:
    def __init__(self, client: InferenceServerClient, address: str, spec: NetworkSpec) -> None:
        self._client, self._address, self._spec = client, address, spec
        self._timeout_s = dict(spec.options).get("timeout_s", _TIMEOUT_S)
        with self._explained():
            self._config = client.get_model_config(spec.name, client_timeout=self._timeout_s).config
            self._signature = client.get_model_metadata(spec.name, client_timeout=self._timeout_s)
        self.metadata: dict[str, Any] = json.loads(self._config.parameters["metadata"].string_value)

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        limit = self._config.max_batch_size or 1
        parts = [self._infer([rows[at : at + limit] for rows in inputs]) for at in range(0, len(inputs[0]), limit)]
        return [np.concatenate(outputs) for outputs in zip(*parts, strict=True)]

    def _infer(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        tensors = [
            InferInput(port.name, rows.shape, port.datatype).set_data_from_numpy(
                rows.astype(triton_to_np_dtype(port.datatype), copy=False)
            )
            for port, rows in zip(self._signature.inputs, inputs, strict=True)
        ]
        with self._explained():
            result = self._client.infer(self._spec.name, tensors, client_timeout=self._timeout_s)
        return [result.as_numpy(port.name) for port in self._config.output]

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except InferenceServerException as error:
            raise TritonError(f"Triton at {self._address} cannot run {self._spec.source}: {error.message()}") from None


class TritonNetworks:
    """Thread-safe."""

    def __init__(self, address: str, settings: ModelSettings, backbones: Backbones | None = None) -> None:
        self._address = address
        self._client = InferenceServerClient(address, channel_args=_CHANNEL)
        self._store = ModelStore(settings, backbones)
        self._loaded: dict[NetworkSpec, TritonNetwork] = {}

    def load(self, spec: NetworkSpec) -> TritonNetwork:
        if spec not in self._loaded:
            self._loaded.setdefault(spec, TritonNetwork(self._client, self._address, spec))
        return self._loaded[spec]

    def weights(self, file_name: str) -> Path:
        return self._store.weights(file_name)
