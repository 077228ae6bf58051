"""Holds a camera's frames until their step closes, so that they cross Kafka together.

A request costs its writer, the broker and every reader more than a picture does, and no one reports within a step.
"""

from collections.abc import Iterator

from cuewatch_core.messages import STEP_S
from cuewatch_core.v1.internal_pb2 import Frame

# For a camera that stalls or leaves in the middle of a step.
_LONGEST_WAIT_S = 2 * STEP_S


class Steps:
    def __init__(self) -> None:
        self._held: dict[str, tuple[float, list[Frame]]] = {}

    def add(self, frame: Frame, now_s: float) -> None:
        due_s, frames = self._held.get(frame.camera_id, (now_s + _LONGEST_WAIT_S, []))
        self._held[frame.camera_id] = now_s if frame.closes_step else due_s, [*frames, frame]

    def due(self, now_s: float) -> Iterator[Frame]:
        for camera_id in [id for id, (due_s, _) in self._held.items() if due_s <= now_s]:
            yield from self._held.pop(camera_id)[1]
