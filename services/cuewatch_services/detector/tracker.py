"""Follows objects through one camera's pictures, with a detection only now and then."""

from dataclasses import dataclass, field
from itertools import count

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from cuewatch_core.objects import PERSON, Objects, iou
from cuewatch_core.pictures import resized, size_of, to_pixels
from cuewatch_services.detector.box_flow import box_shifts

_MEMORY_S = 4.0
_ESTABLISHED_HITS = 3
_MAX_COST = 1.5
_UNCHANGED_CORRELATION = 0.9
_PATCH_WH = (12, 24)
_VELOCITY_SMOOTHING = 0.3


@dataclass
class _Track:
    id: int
    label: str
    xyxy: np.ndarray
    score: float
    patch: np.ndarray
    """A thumbnail from its last detection."""
    detected_xyxy: np.ndarray
    detected_s: float
    velocity_xy: np.ndarray = field(default_factory=lambda: np.zeros(2, np.float32))
    hits: int = 1
    misses: int = 0

    @property
    def visible(self) -> bool:
        """One missed detection is usually a passing occlusion."""
        return self.misses == 0 or (self.misses == 1 and self.hits >= _ESTABLISHED_HITS)


class Tracker:
    def __init__(self, min_score: float) -> None:
        self._min_score = min_score
        self._tracks: list[_Track] = []
        self._ids = count(1)
        self._grey = np.zeros((0, 0), np.uint8)
        self._time_s = 0.0

    @property
    def objects(self) -> Objects:
        shown = [track for track in self._tracks if track.visible and _share_inside(track.xyxy) > 0.5]
        if not shown:
            return Objects()
        return Objects(
            np.array([track.xyxy for track in shown], np.float32).clip(0, 1),
            np.array([track.score for track in shown], np.float32),
            np.array([track.label for track in shown]),
            np.array([track.id for track in shown]),
        )

    def carry(self, rgb: np.ndarray, time_s: float) -> None:
        """Move every track to a new picture."""
        grey, elapsed_s = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), time_s - self._time_s
        if self._tracks and grey.shape == self._grey.shape and elapsed_s > 0:
            expected = np.array([track.velocity_xy for track in self._tracks]) * min(elapsed_s, 0.5)
            shifts = box_shifts(self._grey, grey, np.array([track.xyxy for track in self._tracks]), expected)
            for track, shift, guess in zip(self._tracks, shifts, expected, strict=True):
                # Flow on a hidden object follows whatever hides it.
                if track.misses or np.isnan(shift[0]):
                    shift = guess
                else:
                    track.velocity_xy += _VELOCITY_SMOOTHING * (shift / elapsed_s - track.velocity_xy)
                track.xyxy = track.xyxy + np.tile(shift, 2)
        self._grey, self._time_s = grey, time_s

    def correct(self, rgb: np.ndarray, found: Objects) -> None:
        """Match detections in the picture last carried to."""
        patches = [_patch(rgb, xyxy) for xyxy in found.xyxy]
        matches = self._match(found, patches, size_of(rgb))
        for row, track in enumerate(self._tracks):
            if (column := matches.get(row)) is None:
                self._miss(track, rgb)
                continue
            xyxy = found.xyxy[column]
            track.velocity_xy = (_centre(xyxy) - _centre(track.detected_xyxy)) / max(
                self._time_s - track.detected_s, 0.1
            )
            track.xyxy, track.detected_xyxy, track.detected_s, track.patch = xyxy, xyxy, self._time_s, patches[column]
            track.label, track.score = str(found.labels[column]), float(found.scores[column])
            track.hits, track.misses = track.hits + 1, 0
        self._tracks = [
            track for track in self._tracks if track.visible or self._time_s - track.detected_s <= _MEMORY_S
        ]
        for column in sorted(set(range(len(found))) - set(matches.values())):
            if found.scores[column] >= self._min_score:
                label, xyxy, score = str(found.labels[column]), found.xyxy[column], float(found.scores[column])
                self._tracks.append(_Track(next(self._ids), label, xyxy, score, patches[column], xyxy, self._time_s))

    def _miss(self, track: _Track, rgb: np.ndarray) -> None:
        # Detectors lose parked cars and seated people for minutes. If its place looks the same, it is still there.
        if track.hits >= _ESTABLISHED_HITS and _looks_same(track.patch, _patch(rgb, track.detected_xyxy)):
            track.xyxy, track.detected_s, track.misses = track.detected_xyxy, self._time_s, 0
            track.velocity_xy = np.zeros(2, np.float32)
        else:
            track.misses += 1

    def _match(self, found: Objects, patches: list[np.ndarray], size_wh: tuple[int, int]) -> dict[int, int]:
        """Detection index by track index."""
        if not self._tracks or not len(found):
            return {}
        carried = np.array([track.xyxy for track in self._tracks])
        overlap = iou(carried, found.xyxy)
        lengths_px = ((carried[:, 2:] - carried[:, :2]) * size_wh).max(axis=1, keepdims=True)
        apart = np.linalg.norm((_centre(carried)[:, None] - _centre(found.xyxy)) * size_wh, axis=2) / lengths_px
        known = np.array([_colours(track.patch) for track in self._tracks])
        unlike = np.abs(known[:, None] - np.array([_colours(patch) for patch in patches])).mean(axis=2) / 50
        cost = 0.5 * (1 - overlap) + 0.6 * apart + 0.7 * unlike
        cost += 0.1 * np.array([[track.misses > 0] for track in self._tracks])
        cost += np.where(found.scores >= self._min_score, 0, np.where(overlap > 0.4, 0.3, _MAX_COST))
        cost += _MAX_COST * (np.array([[track.label == PERSON] for track in self._tracks]) != (found.labels == PERSON))
        rows, columns = linear_sum_assignment(cost.clip(max=_MAX_COST))
        return {row: column for row, column in zip(rows, columns, strict=True) if cost[row, column] < _MAX_COST}


def _centre(xyxy: np.ndarray) -> np.ndarray:
    return (xyxy[..., :2] + xyxy[..., 2:]) / 2


def _share_inside(xyxy: np.ndarray) -> float:
    clipped = xyxy.clip(0, 1)
    return float(np.prod(clipped[2:] - clipped[:2]) / np.prod(xyxy[2:] - xyxy[:2]))


def _patch(rgb: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    x1, y1, x2, y2 = to_pixels(xyxy, rgb).astype(int)
    return resized(rgb[y1 : y2 + 1, x1 : x2 + 1], _PATCH_WH)


def _colours(patch: np.ndarray) -> np.ndarray:
    """The mean colour of four bands down the middle, which is enough to tell apart two people who cross."""
    return patch[2:-2, 3:-3].reshape(4, -1, 3).mean(axis=1).ravel()


def _looks_same(before: np.ndarray, after: np.ndarray) -> bool:
    return bool(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED)[0, 0] >= _UNCHANGED_CORRELATION)
