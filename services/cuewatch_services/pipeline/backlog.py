"""Frames that wait for analysis. Cameras take turns, and a camera that is behind loses its oldest pictures.

When not all can be served, a camera on which something has just begun goes first, and the others skip to the present.
The frames that follow a loss are marked `overloaded`, so that what was not seen cannot pass for calm.
"""

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import filterfalse
from typing import cast

from cuewatch_core.faults import OVERLOADED
from cuewatch_core.messages import Frame
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_services.pipeline.shedding import Shedding
from cuewatch_services.pipeline.warm_up import WARM_UP_S, shows_danger

MAX_DELAY_S = 3.0
"""A camera that wakes from a doze sends its last two seconds at once, and they must fit."""
# Movement, or a sign of danger, is new after this long without any, and is then hurried for as long as most take to
# be confirmed.
_NEW_AFTER_S, _HURRIED_S = 4.0, 3.0
# The most turns that each sort of camera gets in a row while others wait.
_STILL_TURNS, _HURRIED_TURNS = 16, 3
# Once the machine is known to be overloaded, a camera with so many steps waiting will not catch up.
_HOPELESS_STEPS = 3

Task = Frame | Callable[[], None]
"""A change of settings travels with its camera's frames, to keep their order, and is never dropped."""


@dataclass
class _News:
    """One camera's, in its own time."""

    is_moving: bool = False
    moved_s: float = -math.inf
    suspected_s: float = -math.inf
    hurried_until_s: float = -math.inf

    @property
    def is_hurried(self) -> bool:
        return self.moved_s <= self.hurried_until_s

    def hurry_if_new(self, last_s: float, now_s: float) -> float:
        if now_s - last_s > _NEW_AFTER_S:
            self.hurried_until_s = now_s + _HURRIED_S
        return now_s


class Backlog:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._shedding = Shedding(clock)
        self.dropped: Counter[str] = Counter()
        self._queues: dict[str, deque[Task]] = {}
        self._waiting: dict[str, None] = {}
        """The cameras that have tasks, and that no one is working on, in the order in which they came."""
        self._dropped_s: dict[str, float] = {}
        """The time of each camera's newest dropped frame, while that still matters."""
        self._news: defaultdict[str, _News] = defaultdict(_News)
        self._hurried_turns = self._still_turns = 0
        self._taken: set[str] = set()
        self._changed = threading.Condition()

    def put(self, camera_id: str, task: Task) -> None:
        with self._changed:
            queue = self._queues.setdefault(camera_id, deque())
            queue.append(task)
            if isinstance(task, Frame):
                news = self._news[camera_id]
                news.is_moving = task.moving
                if task.moving:
                    news.moved_s = news.hurry_if_new(news.moved_s, task.time_s)
                else:
                    self._shedding.discard(camera_id)
                self._drop_before(camera_id, task.time_s - MAX_DELAY_S)
                self._shedding.let_back()
            self._offer(camera_id)

    def hear(self, report: CueReport) -> None:
        """A sign of danger hurries its camera."""
        if any(cue.threshold and shows_danger(cue) for cue in report.cues):
            with self._changed:
                news = self._news[report.camera_id]
                news.suspected_s = news.hurry_if_new(news.suspected_s, report.time_s)

    def is_shedding(self, camera_id: str) -> bool:
        """Whether this camera has lost moving pictures, has not been let back, and has no claim to go first."""
        # No lock: decoders ask at every packet, and at their low priority they would keep analysis waiting for it.
        news = self._news.get(camera_id)
        return news is not None and camera_id in self._shedding.cameras and not news.is_hurried

    def forget(self, camera_id: str) -> None:
        with self._changed:
            self._news.pop(camera_id, None)
            self._shedding.discard(camera_id)
            self._dropped_s.pop(camera_id, None)
            self.dropped.pop(camera_id, None)

    def lose(self, camera_id: str, time_s: float) -> None:
        """For a frame that was dropped before it came here."""
        with self._changed:
            self._note_loss(camera_id, 1, time_s)

    @contextmanager
    def turn(self, timeout_s: float) -> Iterator[tuple[str, list[Task]]]:
        """The next camera, which no other thread gets meanwhile, and its tasks up to the end of one step.

        So every turn yields a risk. There are no tasks on timeout.
        """
        camera_id, tasks = "", []
        with self._changed:
            if self._changed.wait_for(lambda: self._waiting, timeout_s):
                camera_id = self._choose()
                del self._waiting[camera_id]
                self._taken.add(camera_id)
                tasks = [self._marked(task) for task in _one_step(self._queues[camera_id])]
        try:
            yield camera_id, tasks
        finally:
            if tasks:
                with self._changed:
                    self._taken.remove(camera_id)
                    self._offer(camera_id)

    def take(self, timeout_s: float) -> list[Task]:
        """One turn's tasks, for a lone consumer."""
        with self.turn(timeout_s) as (_, tasks):
            return tasks

    def _choose(self) -> str:
        """Of equals, the one that has waited longest."""
        # A step in which nothing moves costs next to nothing, and keeps its camera's risk known.
        still = next(filterfalse(self._is_moving, self._waiting), None)
        moving = next(filter(self._is_moving, self._waiting), None)
        if moving is None or (still is not None and self._still_turns < _STILL_TURNS):
            self._still_turns += moving is not None
            return cast(str, still)
        hurried = next(filter(self._is_hurried, self._waiting), None) if self._hurried_turns < _HURRIED_TURNS else None
        self._hurried_turns, self._still_turns = self._hurried_turns + 1 if hurried else 0, 0
        camera_id = hurried or moving
        frames = self._frames(camera_id)
        steps = [frame for frame in frames if frame.closes_step]
        if self._shedding.cameras and len(steps) >= _HOPELESS_STEPS and not self._is_hurried(camera_id):
            self._shedding.add(camera_id)
        if len(steps) > 1 and self.is_shedding(camera_id):
            # The oldest step would be followed by another gap, so it is worth no more than the newest, and is later.
            self._drop_before(camera_id, steps[-2].time_s + 1e-6)
        return camera_id

    def _is_moving(self, camera_id: str) -> bool:
        return any(isinstance(task, Frame) and task.moving for task in self._queues[camera_id])

    def _is_hurried(self, camera_id: str) -> bool:
        news, frames = self._news.get(camera_id), self._frames(camera_id)
        return bool(news and frames and frames[0].time_s <= news.hurried_until_s)

    def _frames(self, camera_id: str) -> list[Frame]:
        return [task for task in self._queues[camera_id] if isinstance(task, Frame)]

    def _drop_before(self, camera_id: str, time_s: float) -> None:
        frames = self._frames(camera_id)
        # The newest step stays, or a camera that is always behind would never report.
        spared = next((frame for frame in reversed(frames) if frame.closes_step), None)
        gone = {id(old): old.time_s for old in frames if old.time_s < time_s and old is not spared and not old.last}
        if gone:
            self._note_loss(camera_id, len(gone), max(gone.values()))
            self._queues[camera_id] = deque(old for old in self._queues[camera_id] if id(old) not in gone)

    def _note_loss(self, camera_id: str, count: int, newest_s: float) -> None:
        self.dropped[camera_id] += count
        self._dropped_s[camera_id] = newest_s
        if self._news[camera_id].is_moving:
            self._shedding.add(camera_id)

    def _marked(self, task: Task) -> Task:
        if not isinstance(task, Frame):
            return task
        # Readers need some seconds of unbroken pictures before their calm means anything.
        if abs(task.time_s - self._dropped_s.get(task.camera_id, -math.inf)) <= WARM_UP_S:
            return replace(task, faults=task.faults | {OVERLOADED.name})
        self._dropped_s.pop(task.camera_id, None)
        return task

    def _offer(self, camera_id: str) -> None:
        if not self._queues[camera_id]:
            del self._queues[camera_id]
        elif camera_id not in self._taken:
            self._waiting.setdefault(camera_id)
            self._changed.notify()


def _one_step(queue: deque[Task]) -> list[Task]:
    tasks = []
    while queue:
        tasks.append(task := queue.popleft())
        if isinstance(task, Frame) and task.closes_step:
            break
    return tasks
