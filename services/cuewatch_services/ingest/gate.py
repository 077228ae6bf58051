"""The motion gate: whether a picture differs from the last one analysed by more than light and noise explain."""

import cv2
import numpy as np

GREY_SIDE = 192
# A distant person covers about this many pixels of the small picture.
_MIN_CHANGED_PIXELS = 4
_LIGHT_BLUR = (31, 31)
_FULL_CONTRAST = 40.0
_NOISE_MULTIPLE = 8.0
_CLIPPED = 250


def has_moved(reference: np.ndarray, grey: np.ndarray, threshold: float) -> bool:
    """Both pictures are small uint8 greys."""
    if reference.shape != grey.shape:
        return True
    before, after = reference.astype(np.float32), grey.astype(np.float32)
    # Lamps, clouds and auto-exposure scale whole areas; a moving thing changes detail.
    light_before, light_after = cv2.blur(before, _LIGHT_BLUR) + 1, cv2.blur(after, _LIGHT_BLUR) + 1
    change = np.abs(before / light_before - after / light_after) * np.minimum(light_before, light_after)
    change[np.maximum(reference, grey) >= _CLIPPED] *= 0.5
    # At night everything is faint, movement included.
    contrast = min(max(float(after.std()) / _FULL_CONTRAST, 0.4), 1.0)
    noise = float(np.median(change[::4, ::4]))
    limit = max(threshold * contrast, min(_NOISE_MULTIPLE * noise, 2 * threshold))
    return int(np.count_nonzero(change > limit)) >= _MIN_CHANGED_PIXELS
