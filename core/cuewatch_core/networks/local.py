"""Runs networks in this process, on the CPU, with OpenVINO."""

import json
import os
import queue
import threading
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import openvino

from cuewatch_core.cores import inference_threads
from cuewatch_core.errors import ModelError
from cuewatch_core.networks.compiling import compile_model
from cuewatch_core.networks.store import METADATA_FILE, MODEL_FILE, Backbones, ModelStore, NetworkSpec
from cuewatch_core.settings.analysis import ModelSettings

# OpenVINO sets the whole process's locale to "C" while it compiles, and then puts back what it found. Two compilations
# at once would leave "C", and with it ASCII as the encoding of every file and pipe.
_COMPILING = threading.Lock()
# Its Python binding builds tables on first use, holding a C++ lock while it waits for Python's. A second thread that
# arrived then would hold Python's while it waited for the other, and the whole process would stop.
_FIRST_CALL = threading.Lock()


def compile_options(settings: ModelSettings) -> dict[str, Any]:
    # Pinned threads would fight over the same cores when several processes run.
    config: dict[str, Any] = {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    if settings.threads:
        config["INFERENCE_NUM_THREADS"] = settings.threads
    if settings.precision == "f32":
        config["INFERENCE_PRECISION_HINT"] = "f32"
    return config


class OpenVinoNetwork:
    def __init__(self, folder: Path, settings: ModelSettings, streams: int = 1) -> None:
        threads = settings.threads or inference_threads()
        config = compile_options(settings) | {"NUM_STREAMS": streams, "INFERENCE_NUM_THREADS": streams * threads}
        if os.access(folder.parent, os.W_OK):
            # Loading the compiled form is several times quicker than compiling.
            config["CACHE_DIR"] = str(folder.with_name("compiled"))
        try:
            self.metadata: dict[str, Any] = json.loads((folder / METADATA_FILE).read_bytes())
            with _COMPILING:
                model = compile_model(folder / MODEL_FILE, config)
        except (OSError, ValueError, RuntimeError) as error:
            # A detector of the user's may hold an operation that OpenVINO lacks. Its last line names that.
            cause = str(error).strip().rpartition("\n")[2]
            raise ModelError(f"{folder}: cannot be loaded ({cause}). If it is damaged, delete the folder") from error
        self.streams = streams
        self._requests: queue.LifoQueue[openvino.InferRequest] = queue.LifoQueue()
        for _ in range(streams):
            self._requests.put(model.create_infer_request())
        self._has_run = False

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        request = self._requests.get()
        try:
            with nullcontext() if self._has_run else _FIRST_CALL:
                outputs = list(request.infer(inputs, share_inputs=False).to_tuple())
            self._has_run = True
            return outputs
        finally:
            self._requests.put(request)


class LocalNetworks:
    """Thread-safe. Compiles each network when it is first asked for."""

    def __init__(
        self,
        settings: ModelSettings,
        prepare: Callable[[NetworkSpec], None],
        backbones: Backbones | None = None,
    ) -> None:
        """`prepare` adds a missing network to the store."""
        self._streams = 1
        self._settings = settings
        self._store = ModelStore(settings, backbones)
        self._prepare = prepare
        self._loaded: dict[NetworkSpec, OpenVinoNetwork] = {}
        self._loading: dict[NetworkSpec, threading.Lock] = {}
        self._preparing = threading.Lock()

    def serve_at_once(self, streams: int) -> None:
        """From now on each network takes at least so many callers at once, which costs memory."""
        self._streams = max(self._streams, streams)

    def load(self, spec: NetworkSpec) -> OpenVinoNetwork:
        with self._loading.setdefault(spec, threading.Lock()):
            if spec not in self._loaded or self._loaded[spec].streams < self._streams:
                if not self._store.has(spec):
                    with self._preparing:
                        self._prepare(spec)
                settings = spec.run_settings(self._settings)
                self._loaded[spec] = OpenVinoNetwork(self._store.folder(spec), settings, self._streams)
            return self._loaded[spec]

    def weights(self, file_name: str) -> Path:
        return self._store.weights(file_name)
