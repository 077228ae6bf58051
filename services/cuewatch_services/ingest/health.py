"""Notices a camera that sends pictures but shows nothing: frozen, or covered."""

import cv2
import numpy as np

from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_COVERED, CAMERA_STATUS_FROZEN, CAMERA_STATUS_ONLINE, CameraStatus

FROZEN_AFTER_S = 20.0
COVERED_AFTER_S = 5.0
# Encoding one picture again and again changes it this much at key frames, and not at all between them.
_REENCODING_LEVELS = 3
_MIN_REPEATED_SHARE = 0.6
# A burnt-in clock stays visible on a covered lens, so a little detail is allowed.
_MAX_DETAIL_SHARE = 0.02
_DETAIL_LEVELS = 3


class PictureHealth:
    def __init__(self) -> None:
        self._anchor = self._previous = np.zeros((0, 0), np.uint8)
        self._anchor_s = 0.0
        self._samples = self._repeats = 0
        self._detail_seen_s: float | None = None

    def status(self, grey: np.ndarray, time_s: float, *, moving: bool) -> CameraStatus:
        frozen = self._is_frozen(grey, time_s)
        if self._detail_seen_s is None or moving or _has_detail(grey):
            self._detail_seen_s = time_s
        if time_s - self._detail_seen_s >= COVERED_AFTER_S:
            return CAMERA_STATUS_COVERED
        return CAMERA_STATUS_FROZEN if frozen else CAMERA_STATUS_ONLINE

    def _is_frozen(self, grey: np.ndarray, time_s: float) -> bool:
        if self._anchor.shape != grey.shape or cv2.norm(grey, self._anchor, cv2.NORM_INF) > _REENCODING_LEVELS:
            self._anchor, self._anchor_s, self._samples, self._repeats = grey, time_s, 0, 0
        self._samples += 1
        self._repeats += np.array_equal(grey, self._previous)
        self._previous = grey
        return time_s - self._anchor_s >= FROZEN_AFTER_S and self._repeats >= _MIN_REPEATED_SHARE * self._samples


def _has_detail(grey: np.ndarray) -> bool:
    detail = cv2.absdiff(grey, cv2.blur(grey, (7, 7)))
    return int(np.count_nonzero(detail >= _DETAIL_LEVELS)) > _MAX_DETAIL_SHARE * grey.size
