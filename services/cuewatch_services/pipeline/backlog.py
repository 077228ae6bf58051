"""Frames that wait for analysis. Cameras take turns, and a camera that is behind loses its oldest pictures."""

import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Callable

from cuewatch_core.messages import Frame

MAX_DELAY_S = 2.0

Job = Frame | Callable[[], None]
"""A change of settings travels with its camera's frames, to keep their order, and is never dropped."""


class Backlog:
    def __init__(self) -> None:
        self.dropped: Counter[str] = Counter()
        self._queues: OrderedDict[str, deque[Job]] = OrderedDict()
        self._changed = threading.Condition()

    def put(self, camera_id: str, job: Job) -> None:
        with self._changed:
            queue = self._queues.setdefault(camera_id, deque())
            if isinstance(job, Frame):
                stale = [old for old in queue if _is_stale(old, job.time_s)]
                # The newest step stays, or a camera that is always behind would never report.
                spared = None
                if not job.closes_step:
                    steps = [old for old in queue if isinstance(old, Frame) and old.closes_step]
                    spared = steps[-1] if steps else None
                gone = {id(old) for old in stale if old is not spared}
                if gone:
                    self.dropped[camera_id] += len(gone)
                    queue = self._queues[camera_id] = deque(old for old in queue if id(old) not in gone)
            queue.append(job)
            self._changed.notify()

    def take(self, timeout_s: float) -> list[Job]:
        """The next camera's jobs up to the end of one step, so that every turn yields a risk. Empty on timeout."""
        with self._changed:
            if not self._changed.wait_for(lambda: self._queues, timeout_s):
                return []
            camera_id, queue = self._queues.popitem(last=False)
            jobs = []
            while queue:
                jobs.append(job := queue.popleft())
                if isinstance(job, Frame) and job.closes_step:
                    break
            if queue:
                self._queues[camera_id] = queue
            return jobs


def _is_stale(job: Job, now_s: float) -> bool:
    return isinstance(job, Frame) and not job.last and now_s - job.time_s > MAX_DELAY_S
