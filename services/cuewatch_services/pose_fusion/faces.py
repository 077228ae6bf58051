"""The `face` cue: BlazeFace on the heads of persons large enough. It says where a face is, never whose."""

import numpy as np
from scipy.special import expit

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import nothing, scored, sighting
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_core.pictures import size_of, to_pixels
from cuewatch_core.v1.cues_pb2 import Cue, Sighting
from cuewatch_services.pose_fusion.crops import Square, square_around
from cuewatch_services.pose_fusion.round_robin import RoundRobin

FACE_NETWORK = NetworkSpec(
    "mediapipe_model",
    "mediapipe/modules/face_detection/face_detection_full_range_sparse.tflite",
    "0.10.21",
    (("black", -1), ("outputs", 2)),
)
_SIDE = 192
_ANCHORS_A_ROW = 48
_MIN_SCORE = 0.5
_PERSONS_PER_S = 1.0
# The face is then about 16 pixels high.
_MIN_LENGTH_PX = 128


def head_square(xyxy_px: np.ndarray) -> Square:
    """The top of an upright person, whether the box holds all of them or a bust; all of one who is lying."""
    x1, y1, x2, y2 = xyxy_px
    if x2 - x1 > y2 - y1:
        return square_around(xyxy_px, 1.2)
    # This model is made for distant faces, and does worse on a tight crop.
    side = max(2.4 * (x2 - x1), 0.85 * (y2 - y1))
    return Square(np.array([(x1 + x2) / 2, y1 + 0.2 * side]), side)


def find_faces(networks: Networks, rgb: np.ndarray, squares: list[Square]) -> list[Sighting | None]:
    """The clearest face in each square."""
    boxes, logits = networks.load(FACE_NETWORK)(np.stack([square.cut(rgb, _SIDE) for square in squares]))
    faces = []
    for square, of_square, scores in zip(squares, boxes, expit(logits[..., 0]), strict=True):
        best = int(scores.argmax())
        anchor_xy = (np.array(divmod(best, _ANCHORS_A_ROW))[::-1] + 0.5) / _ANCHORS_A_ROW
        centre_xy, size_wh = anchor_xy + of_square[best, :2] / _SIDE, of_square[best, 2:4] / _SIDE
        corners = square.to_picture(np.array([centre_xy - size_wh / 2, centre_xy + size_wh / 2])) / size_of(rgb)
        faces.append(sighting("face", scores[best], corners.ravel()) if scores[best] >= _MIN_SCORE else None)
    return faces


class FaceReader:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._round_robin = RoundRobin(_PERSONS_PER_S, _MIN_LENGTH_PX)
        self._scores: dict[int, float] = {}
        self.fresh: list[Sighting] = []

    def observe(self, regions: Regions) -> None:
        rgb, persons, in_view = regions.frame.rgb, self._round_robin.take(regions), regions.tracks.track_ids.tolist()
        self._scores = {track_id: score for track_id, score in self._scores.items() if track_id in in_view}
        self.fresh = []
        if rgb is not None and len(persons):
            faces = find_faces(self._networks, rgb, [head_square(box) for box in to_pixels(persons.xyxy, rgb)])
            self.fresh = [face for face in faces if face is not None]
            for track_id, face in zip(persons.track_ids.tolist(), faces, strict=True):
                self._scores[track_id] = 0.0 if face is None else face.score

    def cues(self) -> list[Cue]:
        """A score lasts until that person's next turn, but a box would soon be in the wrong place."""
        score = max(self._scores.values(), default=0.0)
        return [scored("face", score, sightings=self.fresh) if score else nothing("face")]


FACE = ReaderKind(("face",), make=lambda rules, networks: FaceReader(networks), networks=lambda rules: (FACE_NETWORK,))
