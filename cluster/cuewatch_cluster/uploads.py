"""Moves the evidence that ingest has written into a bucket, on a thread of its own, so that no camera waits for S3."""

import secrets
import threading
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import structlog

from cuewatch_core.evidence_store import EvidenceStore, StorageError
from cuewatch_core.v1.incidents_pb2 import EVIDENCE_STATE_MISSING, Evidence

_RETRY_S = 2.0
log = structlog.get_logger()


class Uploads:
    """Evidence comes out in the order that it went in: stored, or missing if we stopped while the store was away."""

    def __init__(self, folder: Path, store: EvidenceStore) -> None:
        self._folder, self._store = folder, store
        self._uploader = ThreadPoolExecutor(1, "uploads")
        self._pending: deque[Future[Evidence]] = deque()
        self._closing = threading.Event()
        self._failing = False

    def add(self, evidence: Evidence) -> None:
        # A later picture of the same incident takes the same name.
        waiting = self._folder / f"{secrets.token_hex(8)}.{evidence.key}"
        if evidence.key:
            # A full disk must not stop ingest. The evidence is then missing.
            with suppress(OSError):
                (self._folder / evidence.key).rename(waiting)
        self._pending.append(self._uploader.submit(self._move, evidence, waiting))

    def finished(self) -> Iterator[Evidence]:
        while self._pending and self._pending[0].done():
            yield self._pending.popleft().result()

    def close(self) -> None:
        """Finishes all, without waiting for a store that is away."""
        self._closing.set()
        self._uploader.shutdown()

    def _move(self, evidence: Evidence, path: Path) -> Evidence:
        if evidence.key and not (path.exists() and self._put(evidence.key, path)):
            log.error("evidence not stored", file=evidence.key)
            evidence.key, evidence.state = "", EVIDENCE_STATE_MISSING
        with suppress(OSError):
            path.unlink()
        return evidence

    def _put(self, key: str, path: Path) -> bool:
        while not (self._failing and self._closing.is_set()):
            try:
                self._store.put(key, path)
                self._failing = False
                return True
            except StorageError as error:
                if not self._failing:
                    log.warning("evidence waits for its store", cause=str(error))
                self._failing = True
                self._closing.wait(_RETRY_S)
        return False
