"""Holds frames back so that they cross Kafka together: until their step closes, and one step longer if nothing moves.

A request costs its writer, the broker and every reader more than a picture does, and no one reports within a step.
"""

from cuewatch_core.messages import STEP_S
from cuewatch_core.v1.internal_pb2 import Frame

# For a camera that stalls or leaves in the middle of a step.
_LONGEST_WAIT_S = 2 * STEP_S


class StepBatcher:
    def __init__(self) -> None:
        self._open: dict[str, tuple[float, list[Frame]]] = {}
        self._closed: list[Frame] = []
        self._due_s = float("inf")

    def add(self, frame: Frame, now_s: float) -> None:
        self._open.setdefault(frame.camera_id, (now_s, []))[1].append(frame)
        if frame.closes_step:
            self._closed += self._open.pop(frame.camera_id)[1]
            self._due_s = min(self._due_s, now_s if frame.moving else now_s + STEP_S)

    def due(self, now_s: float) -> list[Frame]:
        for camera_id in [id for id, (since_s, _) in self._open.items() if now_s >= since_s + _LONGEST_WAIT_S]:
            self._closed += self._open.pop(camera_id)[1]
            self._due_s = now_s
        if now_s < self._due_s:
            return []
        due, self._closed, self._due_s = self._closed, [], float("inf")
        return due
