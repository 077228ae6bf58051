"""Follows objects through one camera's pictures, with a detection only now and then."""

from itertools import count

import cv2
import numpy as np

from cuewatch_core.objects import PERSON, Objects, areas, centre_of, intersections, iou
from cuewatch_core.pictures import size_of
from cuewatch_services.detector.box_flow import box_shifts
from cuewatch_services.detector.track import Track, colours_of, patch_of, sure_score

_MEMORY_S = 4.0
_MAX_COST = 1.5
_MAX_SHARE_HIDDEN = 0.5


class Tracker:
    def __init__(self, min_score: float) -> None:
        self._min_score = min_score
        self._tracks: list[Track] = []
        self._ids = count(1)
        self._grey = np.zeros((0, 0), np.uint8)
        self._time_s = 0.0
        self._has_detected = False

    @property
    def objects(self) -> Objects:
        return _as_objects([track for track in self._tracks if track.is_shown(self._min_score)])

    @property
    def detected(self) -> Objects:
        """The tracks that the last detection found, shown or not."""
        return _as_objects([track for track in self._tracks if not track.misses])

    @property
    def lost(self) -> Objects:
        """Where the others should be by now."""
        return _as_objects([track for track in self._tracks if track.misses])

    @property
    def is_settled(self) -> bool:
        """Whether another detection in the same picture would change nothing."""
        return all(track.is_settled for track in self._tracks)

    def carry(self, rgb: np.ndarray, time_s: float) -> None:
        """Move every track to a new picture."""
        grey, elapsed_s = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), time_s - self._time_s
        if self._tracks and grey.shape == self._grey.shape and elapsed_s > 0:
            expected = np.array([track.velocity_xy for track in self._tracks]) * min(elapsed_s, 0.5)
            shifts = box_shifts(self._grey, grey, np.array([track.xyxy for track in self._tracks]), expected)
            for track, shift, guess in zip(self._tracks, shifts, expected, strict=True):
                # Flow on a hidden object follows whatever hides it.
                track.move(guess if track.misses or np.isnan(shift[0]) else shift, elapsed_s)
        self._grey, self._time_s = grey, time_s

    def correct(self, rgb: np.ndarray, found: Objects) -> None:
        """Match detections in the picture last carried to."""
        patches = [patch_of(rgb, xyxy) for xyxy in found.xyxy]
        matches = self._match(found, patches, size_of(rgb))
        for row, track in enumerate(self._tracks):
            if (column := matches.get(row)) is None:
                track.miss(rgb, self._time_s, self._min_score)
            else:
                label, score = str(found.labels[column]), float(found.scores[column])
                track.hit(label, found.xyxy[column], score, patches[column], self._time_s)
        self._tracks = [
            track for track in self._tracks if track.misses <= 1 or self._time_s - track.detected_s <= _MEMORY_S
        ]
        taken = list(matches.values())
        for column in np.argsort(-found.scores):
            if (
                column not in taken
                and found.scores[column] >= self._min_score
                and not self._is_part(found, column, taken)
            ):
                label, xyxy, score = str(found.labels[column]), found.xyxy[column], float(found.scores[column])
                self._tracks.append(Track(next(self._ids), label, xyxy, score, patches[column], self._time_s))
                # A still picture has no second detection to wait for.
                self._tracks[-1].is_tentative = self._has_detected and score < sure_score(self._min_score)
                taken.append(column)
        self._has_detected = True

    def _is_part(self, found: Objects, column: int, taken: list[int]) -> bool:
        """Where people stand close, a detector adds doubtful boxes that straddle two of them or hold half of one."""
        alike = [other for other in taken if (found.labels[other] == PERSON) == (found.labels[column] == PERSON)]
        box = found.xyxy[column : column + 1]
        hidden = intersections(box, found.xyxy[alike]).sum() / areas(box)[0]
        return hidden > _MAX_SHARE_HIDDEN and found.scores[column] < sure_score(sure_score(self._min_score))

    def _match(self, found: Objects, patches: list[np.ndarray], size_wh: tuple[int, int]) -> dict[int, int]:
        """Detection index by track index."""
        if not self._tracks or not len(found):
            return {}
        # It takes a fifth of a second to import, and a still never gets here.
        from scipy.optimize import linear_sum_assignment

        carried = np.array([track.xyxy for track in self._tracks])
        reckoned = np.array([track.reckoned_xyxy(self._time_s) for track in self._tracks])
        # Flow is right when someone turns; dead reckoning is right when they pass behind something.
        cost = np.minimum(_place_cost(carried, found.xyxy, size_wh), _place_cost(reckoned, found.xyxy, size_wh))
        known = np.array([track.colours for track in self._tracks])
        cost += np.abs(known[:, None] - np.array([colours_of(patch) for patch in patches])).mean(axis=2) / 50
        cost += 0.2 * np.array([[track.misses > 0] for track in self._tracks])
        cost += 0.5 * ((1 - found.scores) / (1 - self._min_score + 1e-6)).clip(max=1.5)
        # Only a sure box may pull a track far, or a hidden walker's track would settle on the nearest cone.
        cost += _MAX_COST * ((found.scores < sure_score(self._min_score)) & (iou(carried, found.xyxy) < 0.3))
        cost += _MAX_COST * (np.array([[track.label == PERSON] for track in self._tracks]) != (found.labels == PERSON))
        rows, columns = linear_sum_assignment(cost.clip(max=_MAX_COST))
        return {row: column for row, column in zip(rows, columns, strict=True) if cost[row, column] < _MAX_COST}


def _as_objects(tracks: list[Track]) -> Objects:
    if not tracks:
        return Objects()
    return Objects(
        np.array([track.xyxy for track in tracks], np.float32).clip(0, 1),
        np.array([track.score for track in tracks], np.float32),
        np.array([track.label for track in tracks]),
        np.array([track.id for track in tracks]),
    )


def _place_cost(expected: np.ndarray, found: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    lengths_px, found_lengths_px = (((xyxy[:, 2:] - xyxy[:, :2]) * size_wh).max(axis=1) for xyxy in (expected, found))
    apart_px = np.linalg.norm((centre_of(expected)[:, None] - centre_of(found)) * size_wh, axis=2)
    resized_by = np.abs(np.log(lengths_px[:, None] / found_lengths_px))
    return 0.3 * (1 - iou(expected, found)) + 0.6 * apart_px / lengths_px[:, None] + 0.5 * resized_by
