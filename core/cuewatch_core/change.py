"""What has changed between two small RGB views of one place."""

import cv2
import numpy as np

_CHANGE_GREYS = 22.0
_FULL_CONTRAST = 50.0
# A shadow dims a whole neighbourhood by less than this factor, and leaves its pattern and colour as they were.
_DEEPEST_SHADOW = 1.8
_SPECKS = np.ones((2, 2), np.uint8)
_NEIGHBOURS = np.ones((3, 3), np.uint8)
_GAPS = np.ones((5, 5), np.uint8)


def changed(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """Which pixels differ by more than exposure and shadows explain."""
    old, new = (cv2.GaussianBlur(picture, (3, 3), 0).astype(np.float32) + 8 for picture in (before, after))
    old_grey, new_grey = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (old, new))
    ratio = old_grey / new_grey
    exposure = float(np.median(ratio[::2, ::2]))
    light = cv2.medianBlur(ratio, 5).clip(exposure / _DEEPEST_SHADOW, exposure * _DEEPEST_SHADOW)
    limit = _CHANGE_GREYS * np.clip(old_grey.std() / _FULL_CONTRAST, 0.5, 1)
    red, green, blue = cv2.split(cv2.absdiff(old, new * light[..., None]))
    differs = (np.maximum(np.maximum(red, green), blue) > limit / 2) & (np.abs(old_grey - new_grey * exposure) > limit)
    return cv2.morphologyEx(differs.astype(np.uint8), cv2.MORPH_OPEN, _SPECKS).astype(bool)


def largest_patch(change: np.ndarray, explained: np.ndarray) -> np.ndarray:
    """The largest patch of change outside the explained places. It may run through them, as a lying body does."""
    _, patches = cv2.connectedComponents(cv2.dilate(change.astype(np.uint8), _GAPS))
    patches[~change | explained] = 0
    sizes = np.bincount(patches.ravel(), minlength=2)
    return patches == 1 + sizes[1:].argmax()


def edge_strength(view: np.ndarray, patch: np.ndarray) -> float:
    """How much contrast the view has along the patch's rim."""
    rim = cv2.morphologyEx(patch.astype(np.uint8), cv2.MORPH_GRADIENT, _NEIGHBOURS).astype(bool)
    return float(cv2.morphologyEx(view, cv2.MORPH_GRADIENT, _NEIGHBOURS)[rim].sum())
