"""Remembers who was upright in the last seconds, measures those who no longer are, and watches them while they lie."""

import math
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.objects import Objects, intersections
from cuewatch_core.pictures import fitted_wh, resized, size_of, to_pixels
from cuewatch_core.rate import PictureRate
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE
from cuewatch_services.pose_fusion.collapse import HOLD_S, STILL_TALL, Stance, TrackedFrame, measure
from cuewatch_services.pose_fusion.landmarks import HIPS, body_square, read_poses

_MEMORY_S = 5.5
_KEPT_SIDE = 384
_MIN_HEIGHT_PX = 32
_UPRIGHT_ASPECT = 1.2
_QUICKEST_FALL_S = 0.4
# In heights: a tracked person whose box has sunk less has not fallen.
_SUNK = 0.45
# In heights from the top. Lower hips mean a box around head and chest only, and then every length would be wrong.
_LOWEST_HIPS = 0.8
_MEASURED_PER_STEP = 3
_WORTH_WATCHING = 0.5
# After this the picture from before the fall says little about the place.
_LONGEST_WATCH_S = 600.0
_PATCH_WH = (24, 16)


@dataclass(frozen=True)
class Fallen:
    strength: float
    xyxy: np.ndarray
    track_id: int
    found_s: float
    empty_patch: np.ndarray
    occupied_patch: np.ndarray

    def is_still_in(self, moment: TrackedFrame) -> bool:
        now = _patch(moment.rgb, self.xyxy)
        return bool(np.abs(now - self.occupied_patch).mean() < np.abs(now - self.empty_patch).mean())


class FallWatch:
    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._moments: deque[TrackedFrame] = deque()
        self._measured_s: dict[Stance, float] = {}
        self._fallen: list[Fallen] = []
        self._persons = Objects()
        self._time_s = 0.0
        self.rate = PictureRate()

    def observe(self, regions: Regions) -> None:
        frame = regions.frame
        self._time_s, self._persons = frame.time_s, regions.tracks.persons
        self.rate.observe(frame)
        oldest_s = frame.time_s - _MEMORY_S
        self._measured_s = {key: at_s for key, at_s in self._measured_s.items() if key.moment.time_s >= oldest_s}
        if frame.status == CAMERA_STATUS_OFFLINE:
            self._measured_s.clear()
        if frame.rgb is None:
            return
        small = resized(frame.rgb, fitted_wh(size_of(frame.rgb), _KEPT_SIDE))
        if self._moments and self._moments[-1].rgb.shape != small.shape:
            self._measured_s.clear()
        self._moments.append(moment := TrackedFrame(frame.time_s, small, regions.tracks))
        while self._moments[0].time_s < oldest_s:
            self._moments.popleft()
        if regions.detected:
            boxes_px = to_pixels(self._persons.xyxy, small)
            widths, heights = (boxes_px[:, 2:] - boxes_px[:, :2]).T
            upright = self._persons[(heights >= _MIN_HEIGHT_PX) & (heights >= _UPRIGHT_ASPECT * widths)]
            for xyxy, track_id in zip(upright.xyxy, upright.track_ids.tolist(), strict=True):
                self._measured_s[Stance(moment, xyxy, track_id)] = -math.inf

    def fallen(self) -> list[Fallen]:
        """Who may be down now, strongest first. Stances take turns, so a crowd costs no more than a few people."""
        due = [stance for stance in self._measured_s if self._may_be_down(stance)]
        due.sort(key=lambda stance: (self._measured_s[stance], -stance.height))
        found = [fallen for stance in due[:_MEASURED_PER_STEP] if (fallen := self._examine(stance))]
        found += [
            fallen
            for fallen in self._fallen
            if fallen.strength >= _WORTH_WATCHING
            and self._time_s - fallen.found_s <= _LONGEST_WATCH_S
            and fallen.is_still_in(self._moments[-1])
        ]
        self._fallen = []
        for fallen in sorted(found, key=lambda fallen: -fallen.strength):
            if not any(intersections(fallen.xyxy[None], other.xyxy[None]).any() for other in self._fallen):
                self._fallen.append(fallen)
        return self._fallen

    def _may_be_down(self, stance: Stance) -> bool:
        if self._time_s - stance.moment.time_s < HOLD_S + _QUICKEST_FALL_S:
            return False
        now_xyxy = self._persons.xyxy[self._persons.track_ids == stance.track_id]
        sunk = now_xyxy[:, 1] - stance.xyxy[1] >= _SUNK * stance.height
        return bool(np.all(sunk & (now_xyxy[:, 3] - now_xyxy[:, 1] < STILL_TALL * stance.height)))

    def _examine(self, stance: Stance) -> Fallen | None:
        self._measured_s[stance] = self._time_s
        since = [moment for moment in self._moments if moment.time_s >= stance.moment.time_s]
        collapse = measure(stance, since, self._time_s, self.rate.interval_s if self.rate.is_sparse else 0.0)
        if collapse is None:
            return None
        if not self._shows_whole_body(stance):
            del self._measured_s[stance]
            return None
        patches = (_patch(moment.rgb, collapse.xyxy) for moment in (stance.moment, since[-1]))
        return Fallen(collapse.strength, collapse.xyxy, stance.track_id, self._time_s, *patches)

    def _shows_whole_body(self, stance: Stance) -> bool:
        box_px = to_pixels(stance.xyxy, stance.moment.rgb)
        (pose,) = read_poses(self._networks, stance.moment.rgb, [body_square(box_px)])
        lowest_px = box_px[1] + _LOWEST_HIPS * (box_px[3] - box_px[1])
        return pose is not None and bool(pose[HIPS, 1].mean() <= lowest_px)


def _patch(rgb: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """In units of the picture's brightness, so that a light going on changes little."""
    x1, y1, x2, y2 = to_pixels(xyxy, rgb).astype(int)
    return resized(rgb[y1 : y2 + 1, x1 : x2 + 1], _PATCH_WH) / (1 + sum(cv2.mean(rgb)))
