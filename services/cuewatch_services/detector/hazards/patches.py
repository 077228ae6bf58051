"""Describes each patch of a window with numbers that the heads can score."""

import cv2
import numpy as np

from cuewatch_core.networks.dinov2 import DINOV2, SIDE
from cuewatch_core.networks.store import Networks
from cuewatch_services.detector.hazards.windows import Window, cut

GRID = 16
TOKEN_CHANNELS = 384
CHANNELS = TOKEN_CHANNELS + 6
BACKBONE = DINOV2

# Red, red less green, and green less blue: flames run from red through yellow to white.
_WARMTH = np.array([[1, 0, 0], [1, -1, 0], [0, 1, -1]], np.float32) / 32


def describe(networks: Networks, rgb: np.ndarray, window: Window) -> np.ndarray:
    """float16 (GRID, GRID, channels): the backbone's tokens, then colours, which it was trained to overlook."""
    picture = cut(rgb, window, SIDE)
    tokens = networks.load(BACKBONE)(picture[None])[0][0]
    patch = SIDE // GRID
    warmth = cv2.transform(picture.astype(np.float32), _WARMTH)
    means = cv2.resize(warmth, (GRID, GRID), interpolation=cv2.INTER_AREA)
    peaks = cv2.dilate(warmth, np.ones((patch, patch), np.uint8), anchor=(0, 0))[::patch, ::patch]
    return np.concatenate([tokens, means, peaks], axis=2, dtype=np.float16)
