"""Scanning from Python."""

import os
import threading
from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby, takewhile
from pathlib import Path

import structlog

from cuewatch.thread_pools import without_pools
from cuewatch_core.cores import analysis_workers
from cuewatch_core.errors import CuewatchError, InputError
from cuewatch_core.results import ScanDismissal, ScanFailure, ScanIncident, ScanResult
from cuewatch_core.settings import Settings, load_settings
from cuewatch_core.sources import is_live, redacted
from cuewatch_services.ingest.opening import named_error
from cuewatch_services.pipeline.folders import OutputFolders
from cuewatch_services.pipeline.inputs import Listing, is_picture, listing_of
from cuewatch_services.pipeline.overview import Overview
from cuewatch_services.pipeline.prefetch import mapped
from cuewatch_services.pipeline.runtime import log_to_stderr, open_networks
from cuewatch_services.pipeline.scanner import Scanner

__all__ = ["ScanDismissal", "ScanFailure", "ScanIncident", "ScanResult", "scan", "scan_all"]

AnyPath = str | os.PathLike[str]

# For fewer, it takes longer to ready the networks for several threads than those save.
_PICTURES_WORTH_SHARING = 8

log = structlog.get_logger()


def scan(
    path: AnyPath,
    config: AnyPath | Settings | None = None,
    *,
    out: AnyPath | None = None,
    duration_s: float | None = None,
) -> ScanResult:
    """Scan one video, picture, stream or webcam.

    `config` is a settings file. With `out`, the report, clips and tracks are written to `out/<stem>/`. A stream needs
    `duration_s`. Raises `InputError`, `SettingsError` or `ModelError`, all of which are `CuewatchError`s.
    """
    if os.path.isdir(path):  # noqa: PTH112 (Path raises on a name too long)
        raise InputError(f"{os.fspath(path)}: this is a folder; `cuewatch.scan_all` scans those")
    (outcome,) = scan_all(path, config=config, out=out, duration_s=duration_s)
    if isinstance(outcome, ScanFailure):
        raise InputError(outcome.error)
    return outcome


def scan_all(
    *paths: AnyPath,
    config: AnyPath | Settings | None = None,
    out: AnyPath | None = None,
    duration_s: float | None = None,
) -> Iterator[ScanResult | ScanFailure]:
    """Scan inputs and folders in order. An input that cannot be read gives a `ScanFailure`, and the rest still run.

    With `out`, `out/index.html` ranks them.
    """
    sources = [os.fspath(path) for path in paths]
    for source in sources:
        if is_live(source) and duration_s is None:
            raise InputError(f"{redacted(source)}: a stream has no end, so give `duration_s`")
    settings = config if isinstance(config, Settings) else load_settings(config)
    outcomes = scan_sources(sources, settings, Path(out) if out else None, duration_s)
    return (outcome for outcome, _ in outcomes)


def scan_sources(
    typed: list[str],
    settings: Settings,
    out: Path | None,
    duration_s: float | None,
    progress: Callable[[str, float, float | None], None] = lambda source, done_s, total_s: None,
    stop: threading.Event | None = None,
    on_overview: Callable[[Path], None] = lambda page: None,
) -> Iterator[tuple[ScanResult | ScanFailure, Path | None]]:
    """Each outcome with its output folder. Once `stop` is set, the current input ends and no other begins."""
    log_to_stderr()
    folders, stop = OutputFolders(out) if out else None, stop or threading.Event()

    def scan_one(scanner: Scanner, source: str, folder: Path | None) -> ScanResult:
        report = (lambda done_s, total_s: None) if is_picture(source) else partial(progress, redacted(source))
        with without_pools():
            return scanner.scan(source, folder=folder, duration_s=duration_s, progress=report, stop=stop)

    def outcome_of(scanner: Scanner, source: str) -> tuple[ScanResult | ScanFailure, Path | None]:
        write = partial(scan_one, scanner, source)
        try:
            return folders.fill(source, write) if folders else (write(None), None)
        except Exception as error:
            # A wrong setting, a missing model or a full disk would fail every input alike.
            if isinstance(error, CuewatchError) and not isinstance(error, InputError):
                raise
            return ScanFailure(source=redacted(source), error=str(named_error(source, error))), None

    listings = [(entry, _listing(entry)) for entry in typed]
    overview = Overview(out, listings, settings.defaults) if out else None
    try:
        for run, workers in _runs(listings):
            if isinstance(run, ScanFailure):
                yield run, None
                continue
            scanner = Scanner(settings, open_networks(settings, streams=workers))
            outcomes = mapped(partial(outcome_of, scanner), takewhile(lambda _: not stop.is_set(), run), workers)
            for source, (outcome, folder) in zip(run, outcomes, strict=False):
                if overview:
                    overview.add(source, outcome, folder, is_whole=not stop.is_set() or is_live(source))
                yield outcome, folder
            if stop.is_set():
                return
    finally:
        if overview and (page := overview.write()):
            on_overview(page)


def _listing(entry: str) -> Listing | ScanFailure:
    try:
        return listing_of(entry)
    except InputError as error:
        return ScanFailure(source=redacted(entry), error=str(error))


def _runs(listings: list[tuple[str, Listing | ScanFailure]]) -> Iterator[tuple[list[str] | ScanFailure, int]]:
    """The inputs in order, with how many to scan at once. A video keeps two cores busy by itself."""

    def inputs() -> Iterator[str | ScanFailure]:
        for entry, listing in listings:
            if isinstance(listing, ScanFailure):
                yield listing
                continue
            for sentence in listing.skipped:
                log.warning(sentence, folder=entry)
            yield from listing.sources

    for folder, run in groupby(inputs(), lambda one: isinstance(one, str) and is_picture(one) and Path(one).parent):
        if not folder:
            yield from ((one if isinstance(one, ScanFailure) else [one], 1) for one in run)
            continue
        pictures = list(map(str, run))
        # Reports of the same name are numbered in the order in which they finish.
        are_distinct = len({Path(one).stem.casefold() for one in pictures}) == len(pictures)
        yield pictures, analysis_workers() if are_distinct and len(pictures) >= _PICTURES_WORTH_SHARING else 1
