"""Chooses where to look for a crash: at the few vehicles that moved most in the last half second."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from cuewatch_core.messages import Regions
from cuewatch_core.objects import Objects
from cuewatch_core.pictures import size_of, to_pixels
from cuewatch_services.scene.stabilisation import camera_path, stabilised_crops, warped
from cuewatch_services.scene.traffic import Traffic, Vehicles, centres_px, lengths_px

PICTURES = 5
MAX_PROPOSALS = 4
_MIN_NEW_PICTURES = 2
_MAX_GAP_S = 0.55
_MIN_LENGTH_PX = 16
_CHANGED_GREY = 14
_MIN_CHANGED_SHARE = 0.1
_MIN_LENGTHS_APART = 0.6
# In vehicle lengths a second. In a faster pan, what stabilisation leaves over looks like a swerve.
_MAX_CAMERA_SPEED = 0.3


@dataclass(frozen=True)
class Burst:
    """The last few pictures."""

    greys: list[np.ndarray]
    times_s: np.ndarray
    camera_path: np.ndarray
    persons: Objects


@dataclass(frozen=True)
class Proposal:
    burst: Burst
    vehicle: Vehicles
    """One row."""
    centre_xy: np.ndarray
    """In pixels of the last picture: the ground that it passed over half way through the burst."""
    length_px: float
    changed_share: float
    camera_speed: float
    """In vehicle lengths a second."""

    def crops(self, lengths: float, out_side: int) -> np.ndarray:
        """(PICTURES, side, side), `lengths` vehicles wide."""
        burst = self.burst
        return stabilised_crops(burst.greys, burst.camera_path, self.centre_xy, lengths * self.length_px, out_side)


class ProposalFinder:
    def __init__(self) -> None:
        self._traffic = Traffic()
        self._pictures: deque[tuple[float, np.ndarray]] = deque(maxlen=PICTURES)
        self._persons = Objects()
        self._new_pictures = 0

    def add(self, regions: Regions) -> list[Proposal]:
        """The proposals of the step that this frame closes, busiest first."""
        frame = regions.frame
        self._traffic.observe(regions)
        if frame.rgb is not None:
            if self._pictures and not self._continues(frame.time_s, frame.rgb):
                self._pictures.clear()
            self._pictures.append((frame.time_s, frame.rgb))
            self._persons = regions.tracks.persons
            self._new_pictures += 1
        if not frame.closes_step or self._new_pictures < _MIN_NEW_PICTURES or len(self._pictures) < PICTURES:
            return []
        self._new_pictures = 0
        vehicles = self._traffic.vehicles
        large = lengths_px(vehicles.objects.xyxy, self._pictures[-1][1]) >= _MIN_LENGTH_PX
        # Pedalling and weaving would read as a crash.
        vehicles = vehicles[large & (vehicles.is_moving | vehicles.is_new) & (vehicles.objects.labels != "bicycle")]
        if not len(vehicles):
            return []
        greys = [cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) for _, rgb in self._pictures]
        times_s = np.array([time_s for time_s, _ in self._pictures])
        return _busiest(Burst(greys, times_s, camera_path(greys), self._persons), vehicles)

    def _continues(self, time_s: float, rgb: np.ndarray) -> bool:
        last_s, last_rgb = self._pictures[-1]
        return 0 < time_s - last_s <= _MAX_GAP_S and last_rgb.shape == rgb.shape


def _busiest(burst: Burst, vehicles: Vehicles) -> list[Proposal]:
    last, xyxy, span_s = burst.greys[-1], vehicles.objects.xyxy, burst.times_s[-1] - burst.times_s[0]
    centres, lengths = centres_px(xyxy, last), lengths_px(xyxy, last)
    changed = cv2.absdiff(warped(burst.greys[-3], burst.camera_path[-3], size_of(last)), last) > _CHANGED_GREY
    shares = np.array(
        [changed[y1 : y2 + 1, x1 : x2 + 1].mean() for x1, y1, x2, y2 in to_pixels(xyxy, last).astype(int)]
    )
    # A box's speed includes the camera's.
    drifts = (centres - centres @ burst.camera_path[0, :2, :2].T - burst.camera_path[0, :2, 2]) / span_s
    places = centres - (vehicles.velocity_xy * lengths[:, None] - drifts) * span_s / 2
    speeds = np.hypot(*drifts.T) / lengths
    rows: list[int] = []
    for row in np.argsort(-shares * np.sqrt(lengths), kind="stable"):
        apart = np.abs(centres[rows] - centres[row]).max(axis=1) > _MIN_LENGTHS_APART * lengths[rows]
        if shares[row] > _MIN_CHANGED_SHARE and speeds[row] <= _MAX_CAMERA_SPEED and apart.all():
            rows.append(row)
    return [
        Proposal(burst, vehicles[np.array([row])], places[row], lengths[row], shares[row], speeds[row])
        for row in rows[:MAX_PROPOSALS]
    ]
