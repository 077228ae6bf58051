"""What some processes and their children use while a piece of work runs."""

import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass

import psutil

_EVERY_S = 0.25


@dataclass(frozen=True)
class Usage:
    wall_s: float
    cpu_s: float
    peak_mb: float

    def __str__(self) -> str:
        return f"{self.wall_s:.1f} s, {self.cpu_s:.1f} CPU s, {self.peak_mb:,.0f} MB"


def usage_of(pids: Iterable[int], work: Callable[[], object]) -> Usage:
    """Children must have started already. Memory is the sum of the resident sizes."""
    family = family_of(*pids)
    before_s, peak_bytes, started_s = cpu_s_of(family), 0.0, time.perf_counter()
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(work)
        while wait([running], _EVERY_S).not_done:
            peak_bytes = max(peak_bytes, _resident_bytes(family))
        running.result()
    wall_s = time.perf_counter() - started_s
    return Usage(wall_s, cpu_s_of(family) - before_s, max(peak_bytes, _resident_bytes(family)) / 2**20)


def family_of(*pids: int) -> list[psutil.Process]:
    return [one for parent in map(psutil.Process, pids) for one in (parent, *parent.children(recursive=True))]


def cpu_s_of(family: list[psutil.Process]) -> float:
    return _total(family, lambda process: sum(process.cpu_times()[:4]))


def _resident_bytes(family: list[psutil.Process]) -> float:
    return _total(family, lambda process: process.memory_info().rss)


def _total(family: list[psutil.Process], read: Callable[[psutil.Process], float]) -> float:
    total = 0.0
    for process in family:
        with suppress(psutil.NoSuchProcess):
            total += read(process)
    return total
