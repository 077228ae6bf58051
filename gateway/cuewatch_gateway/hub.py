"""Follows the database for all of this replica's event streams.

The hub queues nothing for anyone. It holds the newest sequence number and each camera's newest risk, and every stream
takes what it lacks when it is able to. So a stalled client costs no memory and no one else's time.
"""

import asyncio
import math
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.events import newest_seq
from cuewatch_gateway.store.risks import current_risks, risk_view
from cuewatch_gateway.worker import Worker

_POLL_S = 0.25
_RISK_GAP_S = 0.4


def frame(type: str, data: str = "{}", seq: int | None = None) -> bytes:
    return (("" if seq is None else f"id: {seq}\n") + f"event: {type}\ndata: {data}\n\n").encode()


class RiskFrame(NamedTuple):
    site: str
    content: bytes
    made_from: tuple[object, ...]


class Listener:
    def __init__(self, wants_risk: bool) -> None:
        self.wants_risk = wants_risk
        self._loop = asyncio.get_running_loop()
        self._news = asyncio.Event()

    def wake(self) -> None:
        self._loop.call_soon_threadsafe(self._news.set)

    async def wait(self, timeout_s: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._news.wait(), timeout_s)
        self._news.clear()


class Hub:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._risks_read_s = -math.inf
        self.listeners: frozenset[Listener] = frozenset()
        self.newest_seq = 0
        self.risks: dict[str, RiskFrame] = {}
        """Replaced as a whole. A frame that has not changed is the same object."""
        self.ending = False
        self.worker = Worker("event-hub", self._poll, _POLL_S)
        database.after_write.append(self.worker.wake)

    @contextmanager
    def listen(self, wants_risk: bool) -> Iterator[Listener]:
        listener = Listener(wants_risk)
        self.listeners |= {listener}
        self.worker.wake()
        try:
            yield listener
        finally:
            self.listeners -= {listener}

    def end_streams(self) -> None:
        self.ending = True
        for listener in self.listeners:
            listener.wake()

    def _poll(self) -> None:
        listeners = self.listeners
        if not any(listener.wants_risk for listener in listeners):
            self.risks = {}
        if not listeners:
            return
        with self._database.read() as session:
            seq = newest_seq(session)
        if seq != self.newest_seq:
            self.newest_seq = seq
            for listener in self.listeners:
                listener.wake()
        if any(listener.wants_risk for listener in listeners) and time.monotonic() > self._risks_read_s + _RISK_GAP_S:
            self._read_risks()

    def _read_risks(self) -> None:
        self._risks_read_s = time.monotonic()
        with self._database.read() as session:
            rows = session.execute(current_risks(time.time())).all()
        risks = {}
        for row in rows:
            known = self.risks.get(row.id)
            if known is None or known.made_from != tuple(row):
                known = RiskFrame(row.site, frame("risk", risk_view(row).model_dump_json()), tuple(row))
            risks[row.id] = known
        self.risks = risks
        for listener in self.listeners:
            if listener.wants_risk:
                listener.wake()
