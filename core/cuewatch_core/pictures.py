"""Small operations on RGB pictures that several services need."""

import cv2
import numpy as np


def resized(picture: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Linear sampling skips pixels past a factor of 2, and area averaging is slow, so this halves repeatedly."""
    width, height = size_wh
    while picture.shape[1] >= 4 * width:
        picture = cv2.resize(picture, (picture.shape[1] // 2, max(len(picture) // 2, 2 * height)))
    if picture.shape[1] > 2 * width:
        picture = cv2.resize(picture, (2 * width, 2 * height))
    return cv2.resize(picture, size_wh)


def fitted_wh(size_wh: tuple[int, int], longest_side: int) -> tuple[int, int]:
    """The size of the same shape whose longer side is at most `longest_side`."""
    scale = min(1.0, longest_side / max(size_wh))
    return max(1, round(size_wh[0] * scale)), max(1, round(size_wh[1] * scale))


def size_of(picture: np.ndarray) -> tuple[int, int]:
    return picture.shape[1], picture.shape[0]


def to_pixels(xyxy: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Boxes in fractions of the picture, as float pixels."""
    return xyxy * np.array(size_of(picture) * 2)


def to_jpeg(rgb: np.ndarray, quality: int = 85) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()


def from_jpeg(jpeg: bytes) -> np.ndarray:
    """As with OpenCV, a damaged one gives None."""
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
