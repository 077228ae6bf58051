"""Finds the people in a crowd. A detector has a fixed number of boxes, and grows unsure of all as they fill up."""

import math
from itertools import product

import cv2
import numpy as np

from cuewatch_core.objects import PERSON, Objects, centre_of
from cuewatch_core.pacing import Budget
from cuewatch_core.pictures import fitted_wh, resized, size_of, to_pixels
from cuewatch_services.detector.finder import Detections, ObjectFinder, without_duplicates

_SIDE = 3
# Each tile answers for the centres in its cell, and shows a little more, so that nobody on the border is cut in two.
_CELLS = np.array([(x, y, x + 1, y + 1) for y, x in product(range(_SIDE), repeat=2)], np.float32) / _SIDE
_TILES = (_CELLS + np.array([-0.015, -0.035, 0.015, 0.035], np.float32)).clip(0, 1)
_MANY_CANDIDATES = 45
_MIN_SURE_SHARE = 0.08
# The most that a crowd costs in the long run, in detections of an ordinary picture.
_CALLS_PER_INTERVAL = 4
_SPECKS_SIDE, _SPECK_GREYS, _MANY_SPECKS = 384, 20, 60
# Leaves and rain move in specks too, so a tile that showed no crowd is tried again only after this many detections.
_PROBE_EVERY = 40
# Shelves and railings saturate it too. Tiles that add so few people rest, until the picture is a fifth fuller.
_FEW_MORE, _RESTING_DETECTIONS, _FULLER = 2, 20, 1.2
_FAULT_LASTS_S = 10.0


def _sure(found: Objects, min_score: float) -> int:
    return int(np.count_nonzero(found.persons.scores >= min_score))


def _is_saturated(found: Detections, min_score: float) -> bool:
    return found.candidates >= _MANY_CANDIDATES and _sure(found.objects, min_score) < _MIN_SURE_SHARE * found.candidates


def _in_tile(finder: ObjectFinder, rgb: np.ndarray, index: int) -> Detections:
    x1, y1, x2, y2 = corners = to_pixels(_TILES[index], rgb).round().astype(int)
    found = finder.detect(rgb[y1 : max(y2, y1 + 1), x1 : max(x2, x1 + 1)])
    tile, persons = corners / np.tile(size_of(rgb), 2), found.objects.persons
    xyxy = (persons.xyxy * np.tile(tile[2:] - tile[:2], 2) + np.tile(tile[:2], 2)).astype(np.float32)
    is_own = ((centre_of(xyxy) >= _CELLS[index, :2]) & (centre_of(xyxy) < _CELLS[index, 2:])).all(axis=1)
    # What fills a tile is a part of someone near, or a whole crowd taken for one person.
    is_small = (persons.xyxy[:, 2:] - persons.xyxy[:, :2] < 0.8).all(axis=1)
    kept = Objects(xyxy, persons.scores, persons.labels, persons.track_ids)[is_own & is_small]
    return Detections(kept, found.candidates, found.clarity)


def _merged(whole: Objects, tiles: list[Detections], min_score: float) -> Objects:
    kept = whole[(whole.scores >= min_score) | (whole.labels != PERSON)]
    return without_duplicates(Objects.joined([kept, *(tile.objects for tile in tiles)]))


def find_everyone(finder: ObjectFinder, rgb: np.ndarray) -> Objects:
    """The persons in a lone picture."""
    return CrowdSearch(finder).complete(rgb, finder.detect(rgb), 0.0).persons


def _specks_by_cell(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How many separate things moved between two pictures."""
    size_wh = fitted_wh(size_of(after), _SPECKS_SIDE)
    first, second = (cv2.cvtColor(resized(rgb, size_wh), cv2.COLOR_RGB2GRAY) for rgb in (before, after))
    _, _, stats, centres = cv2.connectedComponentsWithStats((cv2.absdiff(first, second) > _SPECK_GREYS).view(np.uint8))
    columns, rows = (centres[1:][stats[1:, cv2.CC_STAT_AREA] >= 3] / size_wh * _SIDE).astype(int).T
    return np.bincount(rows * _SIDE + columns, minlength=len(_CELLS))


class CrowdSearch:
    """One camera's detections: of the whole picture, and of nine tiles while that is saturated."""

    def __init__(self, finder: ObjectFinder) -> None:
        self._finder = finder
        self._probes = Budget(1)
        self._previous: np.ndarray | None = None
        self.is_tiling = False
        self._is_swamped = False
        self._swamped_s = -math.inf
        self._rounds = 0.0
        self._resting_detections = self._fruitless_candidates = 0

    @property
    def slowdown(self) -> float:
        """How many intervals to wait for the next detection. The first few hurry, so that tracks are confirmed."""
        return (1 + len(_TILES)) / _CALLS_PER_INTERVAL if self._rounds >= 3 else 1.0

    def is_swamped(self, time_s: float) -> bool:
        """Even tiles are saturated."""
        return self._is_swamped or time_s - self._swamped_s < _FAULT_LASTS_S

    def complete(self, rgb: np.ndarray, whole: Detections, time_s: float) -> Objects:
        """What was found in the whole picture, with the people that it was too full to show."""
        min_score, previous, self._previous = self._finder.min_score, self._previous, rgb
        self._probes.earn(1 / _PROBE_EVERY)
        self._resting_detections -= 1
        rests = self._resting_detections >= 0 and whole.candidates < _FULLER * self._fruitless_candidates
        is_full = _is_saturated(whole, min_score) and not rests
        if not (self.is_tiling or is_full or self._hides_crowd(previous, rgb, whole)):
            self._rounds, self._is_swamped = max(self._rounds - 1 / _PROBE_EVERY, 0), False
            return whole.objects
        tiles = [_in_tile(self._finder, rgb, index) for index in range(len(_TILES))]
        found = _merged(whole.objects, tiles, min_score)
        self._is_swamped = sum(_is_saturated(tile, min_score) for tile in tiles) >= 2
        self._swamped_s = time_s if self._is_swamped else self._swamped_s
        self.is_tiling = self._is_swamped or _sure(found, min_score) >= 3 * _sure(whole.objects, min_score) + 10
        if self.is_tiling or _sure(found, min_score) > _sure(whole.objects, min_score) + _FEW_MORE:
            self._rounds = min(self._rounds + 1, 4)
        else:
            self._rounds, self._resting_detections, self._fruitless_candidates = (
                0,
                _RESTING_DETECTIONS,
                whole.candidates,
            )
        return found

    def _hides_crowd(self, previous: np.ndarray | None, rgb: np.ndarray, whole: Detections) -> bool:
        """In the densest crowds the detector sees a pattern, and has no candidates at all."""
        min_score = self._finder.min_score
        if previous is None or self._probes.left < 1 or np.count_nonzero(whole.objects.scores >= min_score) >= 3:
            return False
        specks = _specks_by_cell(previous, rgb)
        if specks.sum() < _MANY_SPECKS:
            return False
        tile = _in_tile(self._finder, rgb, int(specks.argmax()))
        is_crowd = tile.candidates >= _MANY_CANDIDATES or _sure(tile.objects, min_score) >= 5
        self._probes.spend(not is_crowd)
        return is_crowd
