"""What a posture model sees of a person. Training collects its examples through the same class."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cuewatch_core.messages import Regions
from cuewatch_core.networks.efficientnet import EFFICIENTNET
from cuewatch_core.networks.store import Networks
from cuewatch_core.pictures import size_of, to_pixels
from cuewatch_services.pose_fusion.crops import Square, square_around
from cuewatch_services.pose_fusion.landmarks import body_square, read_poses
from cuewatch_services.pose_fusion.round_robin import RoundRobin

_CROP_SIDE = 128
TRUNK_NETWORK = EFFICIENTNET
_CROP_MARGIN = 1.1
_MIN_LENGTH_PX = 64


@dataclass(frozen=True)
class Body:
    track_id: int
    xyxy: np.ndarray
    appearance: np.ndarray
    """As the sampler's `BodyEncoder` gave it."""
    landmarks: np.ndarray | None
    """(33, 2) in fractions of the picture; None where BlazePose saw nobody."""
    skeleton: np.ndarray | None
    """The same as 66 values that depend on neither place nor size."""


BodyEncoder = Callable[[Networks, np.ndarray, Sequence[Square], Sequence[np.ndarray | None]], np.ndarray]
"""From a picture, and each person's square and landmarks in it, to a row for each person."""


def activations(
    networks: Networks, rgb: np.ndarray, squares: Sequence[Square], poses: Sequence[np.ndarray | None]
) -> np.ndarray:
    """(n, 4, 4, 192), from the frozen part of EfficientNet-B0."""
    return networks.load(TRUNK_NETWORK)(np.stack([square.cut(rgb, _CROP_SIDE) for square in squares]))[1]


class BodySampler:
    def __init__(self, networks: Networks, persons_per_s: float, encode: BodyEncoder = activations) -> None:
        self._networks, self._encode = networks, encode
        self._round_robin = RoundRobin(persons_per_s, _MIN_LENGTH_PX)

    def sample(self, regions: Regions, pace: float = 1.0) -> list[Body]:
        rgb, persons = regions.frame.rgb, self._round_robin.take(regions, pace)
        if rgb is None or not len(persons):
            return []
        boxes_px = to_pixels(persons.xyxy, rgb)
        poses = read_poses(self._networks, rgb, [body_square(box) for box in boxes_px])
        appearances = self._encode(self._networks, rgb, [square_around(box, _CROP_MARGIN) for box in boxes_px], poses)
        return [
            Body(
                int(persons.track_ids[row]),
                persons.xyxy[row],
                appearances[row],
                landmarks=None if points is None else points / size_of(rgb),
                skeleton=None if points is None else skeleton_of(points),
            )
            for row, points in enumerate(poses)
        ]


def skeleton_of(points_xy: np.ndarray) -> np.ndarray:
    """Centred, and scaled so that the body's longer side runs from -0.5 to 0.5."""
    low, high = points_xy.min(axis=0), points_xy.max(axis=0)
    return ((points_xy - (low + high) / 2) / max((high - low).max(), 1e-6)).ravel().astype(np.float32)
