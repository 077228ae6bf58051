import json
from dataclasses import dataclass

import cv2
import numpy as np
import pytest


@dataclass(frozen=True)
class Portrait:
    rgb: np.ndarray
    xyxy_px: np.ndarray
    keypoints: np.ndarray
    """COCO's 17, as x, y and 2 where visible."""

    @property
    def length_px(self):
        return (self.xyxy_px[2:] - self.xyxy_px[:2]).max()


@pytest.fixture(scope="session")
def portraits(data):
    """COCO's large persons whose joints are nearly all labelled, each cut out with a margin."""
    coco = json.loads((data / "images/coco/annotations.json").read_bytes())
    files = {image["id"]: data / "images/coco/images" / image["file_name"] for image in coco["images"]}
    found = []
    for person in coco["annotations"]:
        x, y, width, height = person["bbox"]
        if np.count_nonzero(person.get("keypoints", [])[2::3]) >= 13 and height >= 130:
            left, top, right, bottom = (
                (np.array([x, y, x + width, y + height]) + np.repeat([-1, 1], 2) * height / 4).clip(0).astype(int)
            )
            rgb = cv2.imread(str(files[person["image_id"]]), cv2.IMREAD_COLOR_RGB)[top:bottom, left:right]
            box = np.array([x - left, y - top, x - left + width, y - top + height])
            found.append(Portrait(rgb.copy(), box, np.reshape(person["keypoints"], (17, 3)) - [left, top, 0]))
    return found
