"""Frames that wait for analysis. Cameras take turns, and a camera that is behind loses its oldest pictures.

When not all can be served, the camera that has had least goes first, and those that are behind skip to the present.
The frames that follow a loss are marked `overloaded`, so that what was not seen cannot pass for calm.
"""

import math
import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import filterfalse

from cuewatch_core.faults import OVERLOADED
from cuewatch_core.messages import STEP_S, Frame
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_services.pipeline.claim import Claim
from cuewatch_services.pipeline.shedding import Shedding
from cuewatch_services.pipeline.warm_up import WARM_UP_S

MAX_DELAY_S = 3.0
"""A camera that wakes from a doze sends its last two seconds at once, and they must fit."""
# The most turns that still cameras get in a row while others wait.
_STILL_TURNS = 16
# Once the machine is known to be overloaded, a camera with so many steps waiting will not catch up.
_HOPELESS_STEPS = 3
# A dozing camera that waits this long for its turn loses steps, although it goes first.
_SWAMPED_WAIT_S = 4.0

Task = Frame | Callable[[], None]
"""A change of settings travels with its camera's frames, to keep their order, and is never dropped."""


class Backlog:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._shedding = Shedding(clock)
        self.dropped: Counter[str] = Counter()
        self._queues: dict[str, deque[Task]] = {}
        self._waiting: dict[str, float] = {}
        """The cameras that have tasks, and that no one is working on, in the order in which they came, and when."""
        self._dropped_s: dict[str, float] = {}
        """The time of each camera's newest dropped frame, while that still matters."""
        self._claims: defaultdict[str, Claim] = defaultdict(lambda: Claim(clock))
        self._still_turns = 0
        self._taken: set[str] = set()
        self._changed = threading.Condition()

    def put(self, camera_id: str, task: Task) -> None:
        with self._changed:
            queue = self._queues.setdefault(camera_id, deque())
            queue.append(task)
            if isinstance(task, Frame):
                self._claims[camera_id].see(task)
                if not task.moving:
                    self._shedding.discard(camera_id)
                self._drop_before(camera_id, task.time_s - MAX_DELAY_S)
                self._shedding.let_back()
            self._offer(camera_id)

    def hear(self, report: CueReport) -> None:
        """A sign of danger hurries its camera, so that it can be confirmed."""
        with self._changed:
            if claim := self._claims.get(report.camera_id):
                claim.hear(report)

    def is_overloaded(self) -> bool:
        return bool(self._shedding.cameras)

    def is_shedding(self, camera_id: str) -> bool:
        """Whether most of this camera's pictures would be dropped unseen, or would take the time of analysis."""
        # No lock: decoders ask at every packet, and at their low priority they would keep analysis waiting for it.
        claim = self._claims.get(camera_id)
        is_behind = claim is not None and camera_id in self._shedding.cameras and not claim.needs_every_picture
        return is_behind or self._shedding.is_swamped

    def forget(self, camera_id: str) -> None:
        with self._changed:
            self._claims.pop(camera_id, None)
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
        began_s = self._clock()
        try:
            yield camera_id, tasks
        finally:
            if tasks:
                with self._changed:
                    if claim := self._claims.get(camera_id):
                        claim.charge(began_s)
                    self._taken.remove(camera_id)
                    self._offer(camera_id)

    def _choose(self) -> str:
        """Of equals, the one that has waited longest."""
        # A step in which nothing moves costs next to nothing, and keeps its camera's risk known.
        still = next(filterfalse(self._is_moving, self._waiting), None)
        has_moving = any(map(self._is_moving, self._waiting))
        if still is not None and (not has_moving or self._still_turns < _STILL_TURNS):
            self._still_turns += has_moving
            if self.is_overloaded() and self._clock() - self._waiting[still] > _SWAMPED_WAIT_S:
                self._shedding.swamp()
            return still
        self._still_turns = 0
        camera_id = min(filter(self._is_moving, self._waiting), key=self._served_s)
        if self._clock() - self._waiting[camera_id] > STEP_S:
            self._shedding.postpone()
        steps = [frame for frame in self._frames(camera_id) if frame.closes_step]
        if (claim := self._claims.get(camera_id)) and claim.hurried_steps:
            claim.hurried_steps -= bool(steps)
            return camera_id
        if self.is_overloaded() and len(steps) >= _HOPELESS_STEPS:
            self._shedding.add(camera_id)
        if len(steps) > 1 and self.is_shedding(camera_id):
            # The oldest step would be followed by another gap, so it is worth no more than the newest, and is later.
            self._drop_before(camera_id, steps[-2].time_s + 1e-6)
        return camera_id

    def _served_s(self, camera_id: str) -> float:
        """The last frames of a camera that has been forgotten go first."""
        return claim.served_s if (claim := self._claims.get(camera_id)) else 0.0

    def _is_moving(self, camera_id: str) -> bool:
        return any(isinstance(task, Frame) and task.moving for task in self._queues[camera_id])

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
        if self._claims[camera_id].is_moving:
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
            self._waiting.setdefault(camera_id, self._clock())
            self._changed.notify()


def _one_step(queue: deque[Task]) -> list[Task]:
    tasks = []
    while queue:
        tasks.append(task := queue.popleft())
        if isinstance(task, Frame) and task.closes_step:
            break
    return tasks
