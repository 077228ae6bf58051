"""Remembers networks' answers on disk. Training runs the real pipeline, and this is what makes that quick twice."""

import hashlib
import io
import sqlite3
import threading
from pathlib import Path
from typing import Any

import numpy as np

from cuewatch_core.networks.store import Network, Networks, NetworkSpec
from cuewatch_core.settings import Settings
from cuewatch_training.fingerprints import network_digest

_MAX_ANSWER_BYTES = 256 << 10


class _Answers:
    """Threads take turns, since a connection gives them all the same prepared statement."""

    def __init__(self, path: Path) -> None:
        self._lock = threading.Lock()
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, outputs BLOB)"
        )

    def get(self, key: bytes) -> bytes | None:
        with self._lock:
            rows = self._database.execute("SELECT outputs FROM answers WHERE key = ?", (key,)).fetchall()
        return rows[0][0] if rows else None

    def put(self, key: bytes, outputs: bytes) -> None:
        with self._lock:
            self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, outputs))


class _RememberingNetwork:
    def __init__(self, name: str, network: Network, answers: _Answers) -> None:
        self._name = name
        self._network = network
        self._answers = answers

    @property
    def metadata(self) -> dict[str, Any]:
        return self._network.metadata

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        digest = hashlib.sha256(f"{self._name} {[(array.shape, array.dtype) for array in inputs]}".encode())
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        key = digest.digest()
        if known := self._answers.get(key):
            return list(np.load(io.BytesIO(known)).values())
        outputs = self._network(*inputs)
        if sum(output.nbytes for output in outputs) <= _MAX_ANSWER_BYTES:
            np.savez(packed := io.BytesIO(), *outputs)
            self._answers.put(key, packed.getvalue())
        return outputs


class RememberingNetworks:
    def __init__(self, networks: Networks, settings: Settings, path: Path) -> None:
        self._settings = settings
        self._loaded: dict[NetworkSpec, Network] = {}
        self._networks = networks
        self._answers = _Answers(path)

    def load(self, spec: NetworkSpec) -> Network:
        if spec not in self._loaded:
            network = self._networks.load(spec)
            self._loaded[spec] = _RememberingNetwork(network_digest(spec, self._settings), network, self._answers)
        return self._loaded[spec]

    def weights(self, file_name: str) -> Path:
        return self._networks.weights(file_name)
