"""Cuts one camera's moving pictures into overlapping windows."""

from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from cuewatch_core.messages import Regions
from cuewatch_core.motion import DenseFlow
from cuewatch_core.objects import Objects
from cuewatch_core.pictures import fitted_wh, resized, size_of

WINDOW_S = 2.0
STRIDE_S = 1.0
_SLACK_S = 0.19
_MIN_PICTURES = 4
# This flow only chooses where to look, so it can be coarse.
_FLOW_SIDE, _FLOW_STRIDE_PX = 320, 7
_MIN_FLOW_SIDE = 32


@dataclass(frozen=True)
class FlowFrame:
    time_s: float
    rgb: np.ndarray
    grey: np.ndarray
    persons: Objects
    flow: np.ndarray
    """A coarse (height, width, 2) of movement since the last moment, in the picture's pixels, less the camera's own."""
    camera_shift_xy: np.ndarray


Window = list[FlowFrame]


def spread_over(window: Window, count: int) -> list[int]:
    """The indices of `count` evenly spaced moments. In a short window some repeat."""
    return np.linspace(0, len(window) - 1, count).round().astype(int).tolist()


class WindowCutter:
    def __init__(self) -> None:
        self._flow = DenseFlow(stride_px=_FLOW_STRIDE_PX)
        self._moments: deque[FlowFrame] = deque()
        self._small = np.zeros((0, 0), np.uint8)
        self._unseen = 0
        self._cut_s: float | None = None

    def add(self, regions: Regions) -> Window | None:
        """A window when one is due, or a last, partial one when movement or the input ends."""
        frame = regions.frame
        if frame.rgb is None or not frame.moving:
            return self._end_run()
        if self._moments and (
            self._moments[-1].rgb.shape != frame.rgb.shape or frame.time_s - self._moments[-1].time_s > WINDOW_S
        ):
            self._end_run()
        self._moments.append(self._moment(frame.time_s, frame.rgb, regions.tracks.persons))
        self._unseen += 1
        while frame.time_s - self._moments[0].time_s > WINDOW_S:
            self._moments.popleft()
        due_s = self._moments[0].time_s + WINDOW_S - _SLACK_S if self._cut_s is None else self._cut_s + STRIDE_S - 0.07
        if frame.time_s < due_s or len(self._moments) < _MIN_PICTURES:
            return None
        self._cut_s, self._unseen = frame.time_s, 0
        return list(self._moments)

    def _end_run(self) -> Window | None:
        window = list(self._moments) if min(self._unseen, len(self._moments)) >= _MIN_PICTURES else None
        self._moments.clear()
        self._cut_s, self._unseen = None, 0
        return window

    def _moment(self, time_s: float, rgb: np.ndarray, persons: Objects) -> FlowFrame:
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        width, height = (max(side, _MIN_FLOW_SIDE) for side in fitted_wh(size_of(grey), _FLOW_SIDE))
        small = resized(grey, (width, height))
        flow = self._flow.between(self._small, small) if self._moments else np.zeros((height, width, 2), np.float32)
        flow = flow[::4, ::4] * np.float32(grey.shape[1] / width)
        camera_shift_xy = np.median(flow[::3, ::3], axis=(0, 1))
        self._small = small
        return FlowFrame(time_s, rgb, grey, persons, flow - camera_shift_xy, camera_shift_xy)
