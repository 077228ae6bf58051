"""Which cameras go without most of their pictures while the machine is overloaded, and when each gets them back."""

import math
import time
from collections.abc import Callable
from itertools import islice

# A camera that is let back starts at its next key frame, and must have had time to show its cost.
_TRIAL_S = 2.5
_SWAMPED_S = 20.0


class Shedding:
    """Were all let back at once, they would swamp the machine again. So one is, then two, then four."""

    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self.cameras: dict[str, None] = {}
        """The longest shed first."""
        self._due_s, self._next_count = 0.0, 1
        self._swamped_s = -math.inf

    @property
    def is_swamped(self) -> bool:
        """Decoding alone would leave analysis no time, so every camera goes without, even a still one."""
        return self._clock() - self._swamped_s < _SWAMPED_S

    def swamp(self) -> None:
        self._swamped_s = self._clock()

    def add(self, camera_id: str) -> None:
        """Call it whenever moving pictures are lost."""
        self.cameras.setdefault(camera_id)
        self.postpone()

    def postpone(self) -> None:
        """Call it when there is plainly no room for another camera."""
        self._due_s, self._next_count = self._clock() + _TRIAL_S, 1

    def discard(self, camera_id: str) -> None:
        self.cameras.pop(camera_id, None)

    def let_back(self) -> None:
        """Call it often."""
        if self.cameras and self._clock() >= self._due_s:
            self.cameras = dict.fromkeys(islice(self.cameras, self._next_count, None))
            self._due_s, self._next_count = self._clock() + _TRIAL_S, 2 * self._next_count
