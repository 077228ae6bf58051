"""Remembers networks' answers on disk. Training runs the real pipeline, and this is what makes that quick twice."""

import hashlib
import io
import sqlite3
from pathlib import Path
from typing import Any

import numpy as np

from cuewatch_core.networks.store import Network, Networks, NetworkSpec
from cuewatch_core.settings import Settings
from cuewatch_training.fingerprints import network_digest

_MAX_ANSWER_BYTES = 256 << 10


class _RememberingNetwork:
    def __init__(self, name: str, network: Network, database: sqlite3.Connection) -> None:
        self._name = name
        self._network = network
        self._database = database

    @property
    def metadata(self) -> dict[str, Any]:
        return self._network.metadata

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        digest = hashlib.sha256(f"{self._name} {[(array.shape, array.dtype) for array in inputs]}".encode())
        for array in inputs:
            digest.update(np.ascontiguousarray(array).data)
        key = digest.digest()
        if row := self._database.execute("SELECT outputs FROM answers WHERE key = ?", (key,)).fetchone():
            return list(np.load(io.BytesIO(row[0])).values())
        outputs = self._network(*inputs)
        if sum(output.nbytes for output in outputs) <= _MAX_ANSWER_BYTES:
            np.savez(packed := io.BytesIO(), *outputs)
            self._database.execute("INSERT OR REPLACE INTO answers VALUES (?, ?)", (key, packed.getvalue()))
        return outputs


class RememberingNetworks:
    def __init__(self, networks: Networks, settings: Settings, path: Path) -> None:
        self._settings = settings
        self._loaded: dict[NetworkSpec, Network] = {}
        self._networks = networks
        self._database = sqlite3.connect(path, timeout=60, isolation_level=None, check_same_thread=False)
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
            "CREATE TABLE IF NOT EXISTS answers (key BLOB PRIMARY KEY, outputs BLOB)"
        )

    def load(self, spec: NetworkSpec) -> Network:
        if spec not in self._loaded:
            network = self._networks.load(spec)
            self._loaded[spec] = _RememberingNetwork(network_digest(spec, self._settings), network, self._database)
        return self._loaded[spec]

    def weights(self, file_name: str) -> Path:
        return self._networks.weights(file_name)
