"""Shares a fixed number of looks a second among the persons in view, so that a crowd costs no more than a few."""

import math
from itertools import count

import numpy as np

from cuewatch_core.messages import Regions
from cuewatch_core.objects import Objects
from cuewatch_core.pictures import to_pixels

_SAVED_UP_S = 1.5
_LOOKS_AT_A_STILL = 16
# A person shorter than this shows little, so a look at them counts double.
_FAR_PX = 112


class RoundRobin:
    def __init__(self, per_second: float, min_length_px: float) -> None:
        self._per_second = per_second
        self._min_length_px = min_length_px
        self._allowance = 0.0
        self._time_s = -math.inf
        self._looks = count(1)
        self._last_looks: dict[int, int] = {}

    def take(self, regions: Regions, pace: float = 1.0) -> Objects:
        """Whom to look at in this frame: once a step, those who have waited longest, and of them the largest."""
        frame, persons = regions.frame, regions.tracks.persons
        if frame.rgb is None or not frame.closes_step:
            return Objects()
        earned = pace * self._per_second * (frame.time_s - self._time_s)
        self._allowance, self._time_s = min(self._allowance + earned, self._per_second * _SAVED_UP_S), frame.time_s
        self._last_looks = {key: self._last_looks.get(key, 0) for key in persons.track_ids.tolist()}
        boxes_px = to_pixels(persons.xyxy, frame.rgb)
        lengths_px = (boxes_px[:, 2:] - boxes_px[:, :2]).max(axis=1)
        order = np.lexsort((-lengths_px, [self._last_looks[key] for key in persons.track_ids.tolist()]))
        allowed = _LOOKS_AT_A_STILL if frame.still else max(int(self._allowance), 0)
        rows = order[lengths_px[order] >= self._min_length_px][:allowed]
        chosen = persons[rows]
        self._allowance -= len(chosen) + np.count_nonzero(lengths_px[rows] < _FAR_PX)
        self._last_looks |= {key: next(self._looks) for key in chosen.track_ids.tolist()}
        return chosen
