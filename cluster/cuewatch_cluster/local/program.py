"""A child process with a log, that can be stopped and started again."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cuewatch_core.errors import CuewatchError

HOST = "127.0.0.1"
_PATIENCE_S = 180
_given_ports: set[int] = set()


def reserve_port(port: int) -> None:
    """For a program that has yet to listen on it."""
    _given_ports.add(port)


def free_port() -> int:
    """One that stays free while its program is down: it is below the range that connections draw theirs from."""
    for port in range(20_000 + os.getpid() % 100 * 100, 32_000):
        with suppress(OSError), socket.socket() as probe:
            probe.bind((HOST, port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port
    raise CuewatchError("no free port")


@dataclass
class Program:
    command: Sequence[str | Path]
    log: Path
    ready: str
    """What it logs once it serves."""
    environment: dict[str, str] = field(default_factory=dict)
    user: str | None = None
    stop_signal: int = signal.SIGTERM
    process: subprocess.Popen[bytes] = field(init=False)
    _log_from: int = field(init=False)

    def start(self) -> None:
        with self.log.open("ab") as log:
            self._log_from = log.tell()
            # A session of its own keeps Ctrl-C from stopping the servers before their clients.
            self.process = subprocess.Popen(
                self.command,
                cwd="/" if self.user else None,
                env=os.environ | self.environment,
                user=self.user,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def output(self) -> str:
        """Since it was last started."""
        return self.log.read_bytes()[self._log_from :].decode(errors="replace")

    def wait_until_ready(self) -> None:
        deadline_s = time.monotonic() + _PATIENCE_S
        while self.ready not in self.output():
            if self.process.poll() is not None or time.monotonic() > deadline_s:
                raise CuewatchError(f"{self.log.stem} did not start:\n{self.output()[-2000:]}")
            time.sleep(0.1)


def stop(*programs: Program) -> None:
    """All at once. Whatever is left of them after half a minute is killed."""
    # The id of a process that has been waited for may be another's by now.
    ours = [program for program in programs if program.process.returncode is None]
    for program in ours:
        program.process.send_signal(program.stop_signal)
    for program in ours:
        with suppress(subprocess.TimeoutExpired):
            program.process.wait(30)
        with suppress(ProcessLookupError):
            os.killpg(program.process.pid, signal.SIGKILL)
        program.process.wait()
