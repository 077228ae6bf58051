"""One tracked object: where it is, how it moves, and whether to believe in it."""

import cv2
import numpy as np

from cuewatch_core.networks.manifest import shipped_manifest
from cuewatch_core.objects import PERSON, centre_of
from cuewatch_core.pictures import resized, to_pixels

_ESTABLISHED_HITS = 3
_UNCHANGED_CORRELATION = 0.9
_PATCH_WH = (12, 24)
_EDGE = 0.01
# A gain is how far each new measurement pulls the estimate. A detection that is further than the jitter from the
# carried box shows that flow went astray.
_TUNED = shipped_manifest("tracking").parameters


def sure_score(min_score: float) -> float:
    """The confidence asked of a box that something else speaks against."""
    return min_score + min(0.15, 0.8 * (1 - min_score))


def patch_of(rgb: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    x1, y1, x2, y2 = to_pixels(xyxy, rgb).astype(int)
    return resized(rgb[y1 : y2 + 1, x1 : x2 + 1], _PATCH_WH)


def colours_of(patch: np.ndarray) -> np.ndarray:
    """The mean colour of four bands down the middle, which is enough to tell apart two people who cross."""
    return patch[2:-2, 3:-3].reshape(4, -1, 3).mean(axis=1).ravel()


class Track:
    def __init__(
        self, track_id: int, label: str, xyxy: np.ndarray, score: float, patch: np.ndarray, time_s: float
    ) -> None:
        self.id = track_id
        self.label = label
        self.xyxy = self._detected_xyxy = self._first_xyxy = xyxy
        self.score = self._belief = score
        self.colours = colours_of(patch)
        self.detected_s = time_s
        self.velocity_xy = self._detected_velocity_xy = np.zeros(2, np.float32)
        self.misses = 0
        self.is_tentative = False
        """Hidden until a second detection."""
        self._hits = 1
        self._patch = patch
        self._has_moved = self._is_resting = False

    @property
    def is_settled(self) -> bool:
        return self.misses == 0 and self._hits >= _ESTABLISHED_HITS

    def is_shown(self, min_score: float) -> bool:
        x1, y1, x2, y2 = self.xyxy.tolist()
        area_inside = max(min(x2, 1) - max(x1, 0), 0) * max(min(y2, 1) - max(y1, 0), 0)
        if self.is_tentative or area_inside < 0.6 * (x2 - x1) * (y2 - y1):
            return False
        # Cones, posts and coats pass for people now and then. They never move, and the detector is never sure for long.
        if self.label == PERSON and self._hits > 1 and not self._has_moved and self._belief < min_score:
            return False
        if self.misses == 0:
            return True
        # One missed detection is a passing occlusion, except at the edge, where it means that the object has left.
        at_edge = x1 < _EDGE or x2 > 1 - _EDGE
        return self.misses == 1 and self._hits >= _ESTABLISHED_HITS and not at_edge

    def reckoned_xyxy(self, time_s: float) -> np.ndarray:
        """Where it would be had it kept its pace since it was last detected."""
        return self._detected_xyxy + np.tile(self._detected_velocity_xy * (time_s - self.detected_s), 2)

    def move(self, shift_xy: np.ndarray, elapsed_s: float) -> None:
        self.xyxy = (self.xyxy.reshape(2, 2) + shift_xy).ravel()
        self.velocity_xy = self.velocity_xy + _TUNED["velocity_gain"] * (shift_xy / elapsed_s - self.velocity_xy)

    def hit(self, label: str, xyxy: np.ndarray, score: float, patch: np.ndarray, time_s: float) -> None:
        size, step = xyxy[2:] - xyxy[:2], centre_of(xyxy) - centre_of(self._detected_xyxy)
        self._is_resting = bool((np.abs(step) < 0.2 * size).all())
        self._has_moved |= bool((np.abs(centre_of(xyxy) - centre_of(self._first_xyxy)) > 0.5 * size).any())
        self.velocity_xy = self._detected_velocity_xy = step / max(time_s - self.detected_s, 0.1)
        self.xyxy = self._steadied(xyxy) if label == PERSON else xyxy
        self._detected_xyxy, self.detected_s, self._patch = xyxy, time_s, patch
        self.colours = self.colours + _TUNED["colour_gain"] * (colours_of(patch) - self.colours)
        self.is_tentative = False
        self._belief += _TUNED["belief_gain"] * (score - self._belief)
        self.label, self.score, self._hits, self.misses = label, score, self._hits + 1, 0

    def miss(self, rgb: np.ndarray, time_s: float, min_score: float) -> None:
        # Detectors lose parked cars and seated people for minutes. If its place looks the same, it is still there.
        is_real = self.label != PERSON or self._has_moved or self._belief >= sure_score(min_score)
        if is_real and self._is_resting and self._hits >= _ESTABLISHED_HITS and self._looks_unchanged(rgb):
            self.xyxy, self.detected_s, self.misses = self._detected_xyxy, time_s, 0
            self.velocity_xy = self._detected_velocity_xy = np.zeros(2, np.float32)
        else:
            self.misses += 1
            self._belief *= 1 if is_real else 1 - _TUNED["belief_gain"]

    def _looks_unchanged(self, rgb: np.ndarray) -> bool:
        now = patch_of(rgb, self._detected_xyxy)
        return bool(cv2.matchTemplate(self._patch, now, cv2.TM_CCOEFF_NORMED)[0, 0] >= _UNCHANGED_CORRELATION)

    def _steadied(self, xyxy: np.ndarray) -> np.ndarray:
        """A walker's box swells with every stride. A change of height is real, such as a fall, and is taken at once."""
        (old_width, old_height), (width, height) = self.xyxy[2:] - self.xyxy[:2], xyxy[2:] - xyxy[:2]
        if abs(np.log(height / old_height)) > 0.15:
            return xyxy
        trim = (1 - _TUNED["width_gain"]) * (width - old_width) / 2
        apart = (centre_of(self.xyxy) - centre_of(xyxy))[0]
        pull = (1 - _TUNED["place_gain"]) * apart if abs(apart) < _TUNED["jitter_widths"] * width else 0.0
        return xyxy + np.array([trim + pull, 0, pull - trim, 0], np.float32)
