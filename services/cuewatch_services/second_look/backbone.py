"""SigLIP 2: a picture as a unit vector, in the same space as captions."""

from collections.abc import Sequence

import numpy as np

from cuewatch_core.networks.int8 import INT8_OPTION
from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_core.objects import centre_of
from cuewatch_core.pictures import resized, size_of, to_pixels

SIDE = 224
BACKBONE = NetworkSpec(
    "siglip_picture",
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    (("timeout_s", 3.0), INT8_OPTION),
)
# Enlarged any further, a crop is only blur.
_LEAST_SIDE_PX = 48


def embed(networks: Networks, pictures: Sequence[np.ndarray]) -> np.ndarray:
    """(pictures, 768). They may have any shape."""
    network = networks.load(BACKBONE)
    return np.vstack([network(resized(picture, (SIDE, SIDE))[None])[0] for picture in pictures])


def crop_around(rgb: np.ndarray, xyxy: np.ndarray, context: float = 1.0) -> np.ndarray:
    """A square of `context` times the box's longer side, moved and cut to lie inside the picture."""
    box, size_wh = to_pixels(xyxy, rgb), np.array(size_of(rgb))
    extent = np.minimum(max(round(context * np.max(box[2:] - box[:2])), _LEAST_SIDE_PX), size_wh)
    x, y = (centre_of(box) - extent / 2).round().clip(0, size_wh - extent).astype(int)
    return rgb[y : y + extent[1], x : x + extent[0]]
