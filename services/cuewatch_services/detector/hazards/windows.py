"""Where to look: windows of a picture, as corners in fractions of it."""

import numpy as np

from cuewatch_core.pictures import resized, size_of, to_pixels

Window = tuple[float, float, float, float]
WHOLE: Window = (0.0, 0.0, 1.0, 1.0)

# An outstretched arm and what it holds reach about this far, in heights of the person.
_PERSON_REACH = 1.1
# A closer look shows the thing with some surroundings, enlarged by at most this much.
_CONTEXT = 2.0
_MAX_ZOOM = 2.0
# A window this large shows nothing that the whole picture does not.
_NEARLY_WHOLE = 0.7


def square_at(centre_xy: np.ndarray, side: float, rgb: np.ndarray) -> Window:
    """A square in pixels, moved and cut to lie inside the picture."""
    size_wh = np.array(size_of(rgb))
    extent = np.minimum(max(round(side), 1), size_wh)
    if extent.prod() >= _NEARLY_WHOLE * size_wh.prod():
        return WHOLE
    corner = (centre_xy - extent / 2).round().clip(0, size_wh - extent)
    x1, y1, x2, y2 = (np.concatenate([corner, corner + extent]) / np.tile(size_wh, 2)).tolist()
    return x1, y1, x2, y2


def around_person(xyxy: np.ndarray, rgb: np.ndarray) -> Window:
    corners = to_pixels(xyxy, rgb).reshape(2, 2)
    return square_at(corners.mean(axis=0), _PERSON_REACH * np.ptp(corners, axis=0).max(), rgb)


def closer(xyxy: np.ndarray, window: Window, rgb: np.ndarray) -> Window:
    """A window on a box that was seen through `window`. It is the same one if the box already fills it."""
    corners = to_pixels(xyxy, rgb).reshape(2, 2)
    seen_side = np.sqrt(np.ptp(to_pixels(np.array(window), rgb).reshape(2, 2), axis=0).prod())
    side = max(_CONTEXT * np.ptp(corners, axis=0).max(), seen_side / _MAX_ZOOM)
    return window if side**2 >= _NEARLY_WHOLE * seen_side**2 else square_at(corners.mean(axis=0), side, rgb)


def cut(rgb: np.ndarray, window: Window, side: int) -> np.ndarray:
    x1, y1, x2, y2 = to_pixels(np.array(window), rgb).round().astype(int)
    # On a tiny picture a window can be thinner than a pixel.
    x1, y1 = min(x1, max(x2 - 1, 0)), min(y1, max(y2 - 1, 0))
    return resized(rgb[y1 : max(y2, 1), x1 : max(x2, 1)], (side, side))


def from_window(xyxy: np.ndarray, window: Window) -> np.ndarray:
    """Boxes in fractions of the window, as fractions of the picture."""
    return xyxy * np.tile(np.subtract(window[2:], window[:2]), 2) + np.tile(window[:2], 2)


def into_window(xyxy: np.ndarray, window: Window) -> np.ndarray:
    return (xyxy - np.tile(window[:2], 2)) / np.tile(np.subtract(window[2:], window[:2]), 2)
