"""Runs a generator ahead of its consumer, on another thread, keeping its order."""

from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")


@contextmanager
def prefetched(items: Iterator[Item], ahead: int) -> Iterator[Iterator[Item]]:
    """Work starts at once, and has stopped when the block is left. No item may be None."""
    worker = ThreadPoolExecutor(1, "prefetch")
    pending = deque(worker.submit(next, items, None) for _ in range(ahead))

    def in_order() -> Iterator[Item]:
        while (item := pending.popleft().result()) is not None:
            pending.append(worker.submit(next, items, None))
            yield item

    try:
        yield in_order()
    finally:
        worker.shutdown(cancel_futures=True)
