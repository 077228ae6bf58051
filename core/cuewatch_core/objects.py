"""Detected or tracked objects in one picture, and the geometry of their boxes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np

from cuewatch_core.cues import sighting
from cuewatch_core.v1.cues_pb2 import Sighting

PERSON = "person"
VEHICLES = ("bicycle", "car", "motorcycle", "bus", "truck")


@dataclass(frozen=True)
class Objects:
    """Rows of `xyxy` (n, 4), in fractions of the picture, with `scores`, `labels` and `track_ids` (n,)."""

    xyxy: np.ndarray = field(default_factory=lambda: np.zeros((0, 4), np.float32))
    scores: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))
    labels: np.ndarray = field(default_factory=lambda: np.zeros(0, str))
    track_ids: np.ndarray = field(default_factory=lambda: np.zeros(0, int))

    @classmethod
    def joined(cls, parts: Sequence["Objects"]) -> "Objects":
        return cls(*(np.concatenate([getattr(part, column.name) for part in parts]) for column in fields(cls)))

    def __len__(self) -> int:
        return len(self.xyxy)

    def __getitem__(self, rows: np.ndarray) -> "Objects":
        return Objects(self.xyxy[rows], self.scores[rows], self.labels[rows], self.track_ids[rows])

    @cached_property
    def persons(self) -> "Objects":
        return self[self.labels == PERSON]

    @cached_property
    def vehicles(self) -> "Objects":
        return self[np.array([label in VEHICLES for label in self.labels.tolist()], bool)]

    @property
    def feet_xy(self) -> np.ndarray:
        """The middle of each box's bottom edge, (n, 2)."""
        return np.stack([(self.xyxy[:, 0] + self.xyxy[:, 2]) / 2, self.xyxy[:, 3]], axis=1)

    def sightings(self) -> list[Sighting]:
        rows = zip(self.labels, self.scores, self.xyxy, self.track_ids, strict=True)
        return [sighting(str(label), score, xyxy, track_id) for label, score, xyxy, track_id in rows]


def centre_of(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def areas(xyxy: np.ndarray) -> np.ndarray:
    return np.prod(xyxy[:, 2:] - xyxy[:, :2], axis=1)


def intersections(first_xyxy: np.ndarray, second_xyxy: np.ndarray) -> np.ndarray:
    """The shared area of every pair of boxes, (n, m)."""
    top_left = np.maximum(first_xyxy[:, None, :2], second_xyxy[None, :, :2])
    bottom_right = np.minimum(first_xyxy[:, None, 2:], second_xyxy[None, :, 2:])
    return np.prod((bottom_right - top_left).clip(min=0), axis=2)


def iou(first_xyxy: np.ndarray, second_xyxy: np.ndarray) -> np.ndarray:
    """Intersection over union of every pair of boxes, (n, m)."""
    shared = intersections(first_xyxy, second_xyxy)
    return shared / np.maximum(areas(first_xyxy)[:, None] + areas(second_xyxy)[None] - shared, 1e-12)
