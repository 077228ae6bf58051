"""Notices a camera that sends pictures but shows nothing: frozen, or covered."""

import math
import zlib
from collections import deque

import cv2
import numpy as np

from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_COVERED, CAMERA_STATUS_FROZEN, CAMERA_STATUS_ONLINE, CameraStatus

FROZEN_AFTER_S = 20.0
COVERED_AFTER_S = 5.0
# Encoding one picture again and again changes it this much at key frames, and not at all between them.
_REENCODING_LEVELS = 3
# Or it changes it by more, but each group of pictures is exactly the last, which a sensor's noise never allows.
_RECURRENCE_S = 4.5
_MIN_REPEATED_SHARE = 0.6
_RECENT_SAMPLES = 16
# A picture that hardly changes is searched for exact repeats for this long, and this often.
_SEARCH_S, _SEARCH_EVERY_S = 1.9, 14.0
# An encoder repeats pictures of any still scene for a moment, and to search keeps a camera from dozing.
_SUSPECT_AFTER_S = 1.9
# A burnt-in clock stays visible on a covered lens, so a little detail is allowed.
_MAX_DETAIL_SHARE = 0.02
_DETAIL_LEVELS = 3


class PictureHealth:
    def __init__(self) -> None:
        self._recent: deque[tuple[float, int]] = deque()
        """Times and checksums."""
        self._anchor = np.zeros((0, 0), np.uint8)
        self._anchor_s = 0.0
        self._is_confirmed = self.may_be_frozen = False
        self._searched_s = self._changed_s = -math.inf
        self._repeats: deque[bool] = deque(maxlen=_RECENT_SAMPLES)
        self._detail_seen_s: float | None = None

    def _is_repeating(self) -> bool:
        return sum(self._repeats) >= _MIN_REPEATED_SHARE * len(self._repeats)

    def count_skipped(self, samples: int, repeats: int) -> None:
        """For pictures that were not decoded, of which `repeats` had empty packets."""
        self._repeats.extend([False] * (samples - repeats) + [True] * repeats)

    def status(self, grey: np.ndarray, time_s: float, *, moving: bool) -> CameraStatus:
        frozen = self._is_frozen(grey, time_s)
        if self._detail_seen_s is None or moving or _has_detail(grey):
            self._detail_seen_s = time_s
        if time_s - self._detail_seen_s >= COVERED_AFTER_S:
            return CAMERA_STATUS_COVERED
        return CAMERA_STATUS_FROZEN if frozen else CAMERA_STATUS_ONLINE

    def _is_frozen(self, grey: np.ndarray, time_s: float) -> bool:
        checksum = zlib.crc32(grey.data)
        self._repeats.append(bool(self._recent) and self._recent[-1][1] == checksum)
        while self._recent and self._recent[0][0] < time_s - _RECURRENCE_S:
            self._recent.popleft()
        is_same = any(seen == checksum for _, seen in self._recent) or (
            self._anchor.shape == grey.shape and cv2.norm(grey, self._anchor, cv2.NORM_INF) <= _REENCODING_LEVELS
        )
        self._recent.append((time_s, checksum))
        # After a key frame an encoder sharpens the picture for a while, so a lull in the repeats is allowed.
        if not is_same or not any(self._repeats):
            self._anchor, self._anchor_s, self._is_confirmed = grey, time_s, False
        if not is_same:
            self._searched_s, self._changed_s = -math.inf, time_s
        is_suspect = time_s - self._changed_s >= _SUSPECT_AFTER_S
        if is_suspect and time_s - self._searched_s > _SEARCH_EVERY_S:
            self._searched_s = time_s
        self.may_be_frozen = is_suspect and (self._anchor_s < time_s or time_s - self._searched_s < _SEARCH_S)
        self._is_confirmed |= time_s - self._anchor_s >= FROZEN_AFTER_S and self._is_repeating()
        return self._is_confirmed


def _has_detail(grey: np.ndarray) -> bool:
    detail = cv2.absdiff(grey, cv2.blur(grey, (7, 7)))
    return int(np.count_nonzero(detail >= _DETAIL_LEVELS)) > _MAX_DETAIL_SHARE * grey.size
