"""The motion gate: whether a picture differs from the last one analysed by more than light and noise explain."""

import cv2
import numpy as np

from cuewatch_services.ingest.overlay import ClockOverlay

GREY_SIDE = 192
# A distant person covers about this many pixels of the small picture.
_MIN_CHANGED_PIXELS = 4
_LIGHT_BLUR = (31, 31)
_FULL_CONTRAST = 40.0
_NOISE_MULTIPLE = 8.0
_CLIPPED = 250


class MotionGate:
    """Pictures are small uint8 greys."""

    def __init__(self, threshold: float) -> None:
        self.reference = np.zeros((0, 0), np.uint8)
        self._threshold = threshold
        self._overlay = ClockOverlay()

    def has_moved(self, grey: np.ndarray, time_s: float | None = None) -> bool:
        """With no time it only looks, and learns nothing."""
        if (reference := self.reference).shape != grey.shape:
            self._overlay = ClockOverlay()
            return True
        changed = _changed(reference, grey, self._threshold)
        if time_s is not None:
            self._overlay.observe(changed, time_s)
        changed[self._overlay.place] = False
        return int(np.count_nonzero(changed)) >= _MIN_CHANGED_PIXELS

    def strength(self, change: np.ndarray) -> float:
        """The largest change outside a burnt-in clock, in multiples of the threshold."""
        change = change.copy()
        change[self._overlay.place] = 0
        return float(change.max()) / self._threshold


def _changed(reference: np.ndarray, grey: np.ndarray, threshold: float) -> np.ndarray:
    # No change can reach the lowest limit below, and most still pictures end here.
    if cv2.norm(reference, grey, cv2.NORM_INF) <= 0.2 * threshold:
        return np.zeros(grey.shape, bool)
    before, after = reference.astype(np.float32), grey.astype(np.float32)
    # Lamps, clouds and auto-exposure scale whole areas; a moving thing changes detail.
    light_before, light_after = cv2.blur(before, _LIGHT_BLUR) + 1, cv2.blur(after, _LIGHT_BLUR) + 1
    change = cv2.absdiff(before / light_before, after / light_after) * np.minimum(light_before, light_after)
    change[np.maximum(reference, grey) >= _CLIPPED] *= 0.5
    # At night everything is faint, movement included.
    contrast = min(max(float(cv2.meanStdDev(grey)[1][0, 0]) / _FULL_CONTRAST, 0.4), 1.0)
    sample = np.sort(change[::4, ::4], axis=None)
    noise = float(sample[len(sample) // 2])
    return change > max(threshold * contrast, min(_NOISE_MULTIPLE * noise, 2 * threshold))
