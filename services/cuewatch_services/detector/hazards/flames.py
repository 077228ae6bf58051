"""What tells a flame from a lamp, which the backbone alone confuses: flames are warm in colour, and they flicker."""

import cv2
import numpy as np

from cuewatch_core.networks.manifest import shipped_manifest
from cuewatch_services.detector.hazards.windows import cut

_SIDE = 32
# In grey levels: `warm` is by how much red exceeds blue in a flame, and `flickering` how much it changes between steps.
# The doubts are in log-odds. A plain fire outweighs either, so one that is white or looks steady is still found.
_TUNED = shipped_manifest("fire").parameters


def flame_doubt(xyxy: np.ndarray, rgb: np.ndarray, earlier: np.ndarray | None) -> float:
    """What to take off the logit of a box. `earlier` is the picture of the step before, if there is one."""
    box = xyxy[0], xyxy[1], xyxy[2], xyxy[3]
    now = cut(rgb, box, _SIDE)
    doubt = _TUNED["cold_doubt"] * _shortfall(cv2.subtract(now[..., 0], now[..., 2]), _TUNED["warm"])
    if earlier is not None:
        change = cv2.absdiff(now, cut(earlier, box, _SIDE)).max(axis=2)
        doubt += _TUNED["steady_doubt"] * _shortfall(change, _TUNED["flickering"])
    return doubt


def _shortfall(levels: np.ndarray, enough: float) -> float:
    """A flame may fill only a tenth of its box."""
    return max(0.0, 1 - float(np.quantile(levels, 0.9)) / enough)
