"""Runs work ahead of its consumer, on other threads, keeping its order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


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


def mapped(work: Callable[[Item], Result], items: Iterable[Item], workers: int) -> Iterator[Result]:
    """Unlike an executor's `map`, it takes an item only when a worker is about to be free."""
    if workers == 1:
        yield from map(work, items)
        return
    with ThreadPoolExecutor(workers, "mapped") as pool:
        pending = deque[Future[Result]]()
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
