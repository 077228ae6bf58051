"""Limits on request rates, and on costly work in progress."""

import threading
import time
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

from cuewatch_gateway.api.problems import busy

_BURST_S = 10
_REMEMBERED = 10_000


class RateLimit:
    """A token bucket for each name, holding ten seconds' worth. Use it from the event loop only."""

    def __init__(self, per_s: float, refusal: str) -> None:
        self._cost_s = 1 / per_s
        self._refusal = refusal
        self._full_at_s: OrderedDict[str, float] = OrderedDict()

    def check(self, name: str) -> None:
        wait_s = self._full_at_s.get(name, 0) - time.monotonic() - _BURST_S
        if wait_s > 0:
            raise busy(self._refusal, int(wait_s) + 1)

    def count(self, name: str) -> None:
        self._full_at_s[name] = max(self._full_at_s.pop(name, 0), time.monotonic()) + self._cost_s
        if len(self._full_at_s) > _REMEMBERED:
            self._full_at_s.popitem(last=False)


class Slots:
    """Refuses work past a number in progress, which would otherwise take every request thread."""

    def __init__(self, count: int, work: str) -> None:
        self._free = threading.Semaphore(count)
        self._refusal = f"{count} {work} are in progress. Try again shortly."

    @contextmanager
    def take(self) -> Iterator[None]:
        if not self._free.acquire(blocking=False):
            raise busy(self._refusal, 10)
        try:
            yield
        finally:
            self._free.release()
