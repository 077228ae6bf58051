"""BlazePose: 33 points on a person, from a square around them."""

from collections.abc import Sequence

import numpy as np

from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_services.pose_fusion.crops import Square, square_around

POSE_NETWORK = NetworkSpec(
    "mediapipe_model",
    "mediapipe/modules/pose_landmark/pose_landmark_full.tflite",
    "0.10.21",
    (("black", 0), ("outputs", 2)),
)
POINTS = 33
_SIDE = 256
_MIN_PRESENCE = 0.5
# The network was trained on the circle around the hips that holds the body, and a quarter more.
_BOX_MARGIN = 1.35


def body_square(xyxy_px: np.ndarray) -> Square:
    return square_around(xyxy_px, _BOX_MARGIN)


def read_poses(networks: Networks, rgb: np.ndarray, squares: Sequence[Square]) -> list[np.ndarray | None]:
    """For each square (33, 2) pixels, of which hidden points are guesses; None where it shows nobody."""
    # One at a time: a batch gains nothing on a processor, and each change of its size costs half a call.
    answers = [networks.load(POSE_NETWORK)(square.cut(rgb, _SIDE)[None]) for square in squares]
    return [
        square.to_picture(row.reshape(-1, 5)[:POINTS, :2] / _SIDE) if presence.item() >= _MIN_PRESENCE else None
        for square, (row, presence) in zip(squares, answers, strict=True)
    ]
