"""The ways in that need no cluster. Each gives a line for every case."""

import json
import os
import tempfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import httpx

import cuewatch
from benchmarks.scan import measured
from benchmarks.tenfold.jobs import Case
from benchmarks.usage import Usage, usage_of
from tests.gateway.process import Serve


def prepared(settings: dict[str, object], folder: Path) -> Path:
    (config := folder / "settings.yaml").write_text(json.dumps(settings), encoding="utf-8")
    measured("models", "prepare", "--config", config)
    return config


def command(cases: Sequence[Case], folder: Path) -> Iterator[str]:
    for case in cases:
        config = prepared(case.settings, folder)
        with tempfile.TemporaryDirectory(dir=folder) as out:
            yield f"{case.title}: {Usage(*measured('scan', case.source, '--config', config, '--json', '--out', out))}"


def _scan(source: Path, config: Path, duration_s: float | None = None) -> None:
    for outcome in cuewatch.scan_all(source, config=config, duration_s=duration_s):
        if isinstance(outcome, cuewatch.ScanFailure):
            raise RuntimeError(outcome.error)


def python(cases: Sequence[Case], folder: Path) -> Iterator[str]:
    for case in cases:
        config = prepared(case.settings, folder)
        with ProcessPoolExecutor(1, get_context("spawn")) as worker:
            worker.submit(_scan, case.files[0], config, 5).result()
            pid = worker.submit(os.getpid).result()
            yield f"{case.title}: {usage_of([pid], worker.submit(_scan, case.source, config).result)}"


def _upload(client: httpx.Client, files: Sequence[Path]) -> None:
    for path in files:
        with path.open("rb") as file:
            client.post("/v1/analyses", files={"file": file}, timeout=None).raise_for_status()


def rest(cases: Sequence[Case], folder: Path) -> Iterator[str]:
    limits = {"gateway": {"limits": {"requests_per_s": 10_000}}}
    for case in cases:
        prepared(case.settings, folder)
        with tempfile.TemporaryDirectory(dir=folder) as own, Serve(Path(own), case.settings | limits) as serve:
            _upload(serve.client, cases[0].files[:1])
            try:
                yield f"{case.title}: {usage_of([serve.process.pid], partial(_upload, serve.client, case.files))}"
            except httpx.HTTPStatusError as refusal:
                yield f"{case.title}: {refusal.response.json()['detail']}"
