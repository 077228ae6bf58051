"""Makes photographs look like camera footage, so that a head cannot tell the classes apart by their source."""

import cv2
import numpy as np

from cuewatch_core.pictures import resized, size_of, to_pixels
from cuewatch_services.detector.hazards.patches import SIDE
from cuewatch_services.detector.hazards.windows import cut, into_window, square_at


def degraded(
    rgb: np.ndarray, xyxy: np.ndarray, random: np.random.Generator, *, grey_share: float, glare: float
) -> tuple[np.ndarray, np.ndarray]:
    """A mirrored, coarse and dim part of the picture that holds one of the boxes, and the boxes in it.

    Those that turn grey are also overexposed by the factor `glare`.
    """
    short_side = min(size_of(rgb))
    if len(xyxy):
        corners = to_pixels(random.choice(xyxy), rgb).reshape(2, 2)
        side = max(np.ptp(corners, axis=0).max() * random.uniform(2, 7), short_side / 5)
        centre_xy = corners.mean(axis=0) + random.uniform(-0.25, 0.25, 2) * side
    else:
        side, centre_xy = short_side * random.uniform(0.3, 1), random.uniform(0.2, 0.8, 2) * size_of(rgb)
    window = square_at(centre_xy, side, rgb)
    xyxy = into_window(xyxy, window)
    mirrored_xyxy = np.stack([1 - xyxy[:, 2], xyxy[:, 1], 1 - xyxy[:, 0], xyxy[:, 3]], axis=1)
    picture = cut(rgb, window, SIDE)[:, ::-1] * random.uniform(0.55, 1.15) + random.uniform(0, 20)
    if random.random() < grey_share:
        picture = glare * picture.mean(axis=2, keepdims=True).repeat(3, axis=2)
    coarse_side = int(random.integers(SIDE // 3, SIDE))
    coarse = resized(picture.clip(0, 255).astype(np.uint8), (coarse_side, coarse_side))
    jpeg = cv2.imencode(".jpg", coarse, [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(30, 90))])[1]
    return cv2.imdecode(jpeg, cv2.IMREAD_COLOR), mirrored_xyxy
