"""Squares of a picture: what BlazePose and BlazeFace look at."""

from dataclasses import dataclass

import cv2
import numpy as np

from cuewatch_core.objects import centre_of


@dataclass(frozen=True)
class Square:
    """In pixels."""

    centre_xy: np.ndarray
    side: float

    def to_picture(self, points_xy: np.ndarray) -> np.ndarray:
        """Points (..., 2) in fractions of the square, as pixels of the picture."""
        return self.centre_xy + self.side * (points_xy - 0.5)

    def cut(self, rgb: np.ndarray, out_side: int) -> np.ndarray:
        """Black where the square leaves the picture."""
        corners = np.array([[0, 0], [1, 0], [0, 1]], np.float32)
        # OpenCV counts from the middle of the first pixel, the networks from its corner.
        matrix = cv2.getAffineTransform(self.to_picture(corners).astype(np.float32) - 0.5, corners * out_side - 0.5)
        return cv2.warpAffine(rgb, matrix, (out_side, out_side))


def square_around(xyxy_px: np.ndarray, margin: float) -> Square:
    return Square(centre_of(xyxy_px), margin * float((xyxy_px[2:] - xyxy_px[:2]).max()))
