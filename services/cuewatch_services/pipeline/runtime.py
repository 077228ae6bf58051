"""Gives a command its networks, exporting in another process any that are missing, so that this one needs no torch."""

import json
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict
from functools import lru_cache

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.local import LocalNetworks
from cuewatch_core.networks.store import Backbones, ModelStore, Networks, NetworkSpec
from cuewatch_core.settings import Settings
from cuewatch_core.settings.analysis import ModelSettings

_Specs = tuple[NetworkSpec, ...]


def open_networks(settings: Settings, streams: int = 1) -> Networks:
    """Compiled networks are kept, so scanning again with the same settings starts at once."""
    from cuewatch_services.pipeline.backbones import BACKBONES
    from cuewatch_services.pipeline.wiring import required_networks

    log_to_stderr()
    if settings.cluster.triton:
        return _on_triton(settings.cluster.triton, settings.models, BACKBONES)
    networks = _networks(settings.models, tuple(required_networks(settings)), tuple(BACKBONES.items()))
    networks.serve_at_once(streams)
    return networks


def open_pretrained(settings: Settings, specs: Sequence[NetworkSpec], streams: int) -> Networks:
    """For a command that needs only these, and so need not spend seconds importing every service."""
    if settings.cluster.triton:
        return _on_triton(settings.cluster.triton, settings.models, {})
    networks = _networks(settings.models, tuple(specs), ())
    networks.serve_at_once(streams)
    return networks


def log_to_stderr() -> None:
    import structlog
    from structlog.typing import Processor

    if not structlog.is_configured():
        # The default prints to stdout, where results go, and its tracebacks show local variables, passwords included.
        renderer = structlog.dev.ConsoleRenderer(colors=False, exception_formatter=structlog.dev.plain_traceback)
        processors: list[Processor] = [
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            renderer,
        ]
        structlog.configure(processors, logger_factory=lambda *_: structlog.PrintLogger(sys.stderr))


def _on_triton(address: str, settings: ModelSettings, backbones: Backbones) -> Networks:
    from cuewatch_core.networks.triton import TritonNetworks

    return TritonNetworks(address, settings, backbones)


# A program may take turns at scanning and searching.
@lru_cache(maxsize=2)
def _networks(settings: ModelSettings, required: _Specs, backbones: tuple[tuple[str, _Specs], ...]) -> LocalNetworks:
    def prepare(asked: NetworkSpec) -> None:
        try:
            export_missing(settings, (asked, *required))
        except ModelError:
            # Another one failed, which is an error only for whoever asks for that.
            if not ModelStore(settings).has(asked):
                raise

    return LocalNetworks(settings, prepare, dict(backbones))


def export_missing(settings: ModelSettings, specs: Sequence[NetworkSpec]) -> None:
    """Torch takes seconds to import, so one process exports all that will be needed."""
    store = ModelStore(settings)
    missing = [asdict(spec) for spec in dict.fromkeys(specs) if not store.has(spec)]
    if not missing:
        return
    job = json.dumps({"settings": settings.model_dump(mode="json"), "specs": missing})
    command = [sys.executable, "-P", "-m", "cuewatch", "models", "prepare", "--job", job]
    # Its progress goes to our stderr; its stdout is the cause of a failure.
    export = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, check=False)
    if export.returncode:
        raise ModelError(export.stdout.strip() or "the models' export was interrupted; run again to finish it")
