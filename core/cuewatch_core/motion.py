"""Ways to show movement to an image network, and to measure it."""

from collections.abc import Sequence

import cv2
import numpy as np

from cuewatch_core.pictures import resized


def square_crop(picture: np.ndarray, centre_xy: Sequence[float], side_px: float, out_side: int) -> np.ndarray:
    """A square around a point in pixels. What lies outside the picture repeats its edge."""
    side = max(2, round(side_px))
    patch = cv2.getRectSubPix(picture, (side, side), (float(centre_xy[0]), float(centre_xy[1])))
    return resized(patch, (out_side, out_side))


def grey_stack(greys: np.ndarray, middle: int, gap: int = 1) -> np.ndarray:
    """Three of the pictures (t, height, width) as colour channels: what is still stays grey, what moves is coloured."""
    return np.stack(list(greys[np.clip([middle - gap, middle, middle + gap], 0, len(greys) - 1)]), axis=-1)


def difference_stack(greys: np.ndarray, first: int) -> np.ndarray:
    """Three successive differences as colour channels around mid grey. The background is gone."""
    four = greys[np.clip(np.arange(first, first + 4), 0, len(greys) - 1)].astype(np.int16)
    return np.stack(list((128 + 2 * np.diff(four, axis=0)).clip(0, 255).astype(np.uint8)), axis=-1)


class DenseFlow:
    """Not thread-safe. Pictures must be at least 32 pixels each way."""

    def __init__(self, finest_scale: int = 1, stride_px: int = 4) -> None:
        """Flow is estimated on the pictures halved `finest_scale` times, for a patch at every `stride_px`."""
        self._search = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._search.setFinestScale(finest_scale)
        self._search.setPatchStride(stride_px)

    def between(self, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """(height, width, 2) in pixels."""
        return self._search.calc(before, after, None)
