"""Writes clips one by one on a thread of their own, and limits the video that waits for it."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from cuewatch_core.cores import DECODING, yield_to_analysis
from cuewatch_core.v1.incidents_pb2 import Evidence
from cuewatch_services.ingest.packet_buffer import GroupOfPictures

_MOST_WAITING_BYTES = 256 << 20


class ClipQueue:
    """Past the limit, clips must hurry. Or, if the source `can_wait` as a file can, `add` blocks."""

    def __init__(self, *, can_wait: bool) -> None:
        self._can_wait = can_wait
        self._thread = ThreadPoolExecutor(1, "clips", yield_to_analysis, (DECODING,))
        self._clips: deque[Future[Evidence]] = deque()
        self._waiting: deque[dict[int, int]] = deque()
        """For each clip that has not been begun, the bytes of each group. Overlapping clips share their packets."""
        self._begun = threading.Condition()

    def add(self, groups: list[GroupOfPictures], write: Callable[[bool], Evidence]) -> None:
        """`write` holds the `groups`, and is told whether to hurry."""
        sizes = {id(group.packets[0]): sum(packet.size for packet in group.packets) for group in groups}
        with self._begun:
            self._begun.wait_for(lambda: not (self._can_wait and self._is_full()))
            self._waiting.append(sizes)
        self._clips.append(self._thread.submit(self._begin, write))

    def finished(self) -> Iterator[Evidence]:
        while self._clips and self._clips[0].done():
            yield self._clips.popleft().result()

    def close(self) -> None:
        """Waits for all that were added."""
        self._thread.shutdown()

    def _begin(self, write: Callable[[bool], Evidence]) -> Evidence:
        with self._begun:
            self._waiting.popleft()
            must_hurry = not self._can_wait and self._is_full()
            self._begun.notify()
        return write(must_hurry)

    def _is_full(self) -> bool:
        sizes = {group: size for clip in self._waiting for group, size in clip.items()}
        return sum(sizes.values()) > _MOST_WAITING_BYTES
