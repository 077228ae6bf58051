"""What `make cluster` runs."""

import signal
import sys
import time
from contextlib import suppress
from pathlib import Path

import typer

from cuewatch_cluster.local.system import local_system
from cuewatch_core.errors import CuewatchError


def main(config: Path, tools: Path = Path(".tools"), port: int = 8080, minimal: bool = False) -> None:
    """Run Kafka, Triton, Postgres and every service until Ctrl-C. Nothing is kept."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _interrupt_once)
    try:
        with (
            suppress(KeyboardInterrupt),
            local_system(tools.resolve(), config.resolve(), port, minimal=minimal) as system,
        ):
            print(f"Console:   {system.url}/\nAdmin key: {system.admin_key}")
            print(f"Kafka:     {system.brokers}\nLogs:      {system.folder}", flush=True)
            while not (ended := [one for one in system.programs.values() if one.process.poll() is not None]):
                time.sleep(0.5)
            raise CuewatchError(f"{ended[0].log.stem} ended:\n{ended[0].output()[-2000:]}")
    except CuewatchError as error:
        sys.exit(f"cuewatch: {error}")


def _interrupt_once(*_: object) -> None:
    """A second signal must not cut the stopping short, and leave servers behind."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


if __name__ == "__main__":
    typer.run(main)
