"""What tells a flame from a lamp, which the backbone alone confuses: flames are warm in colour, and they flicker."""

import cv2
import numpy as np

from cuewatch_services.detector.hazards.windows import cut

_SIDE = 32
# Grey levels: by how much red exceeds blue in a flame, and how much a flame changes between steps.
_WARM, _FLICKERING = 60.0, 20.0
# In log-odds. A plain fire outweighs either, so one that is white or looks steady is still found.
_COLD_DOUBT, _STEADY_DOUBT = 3.0, 2.0


def flame_doubt(xyxy: np.ndarray, rgb: np.ndarray, earlier: np.ndarray | None) -> float:
    """What to take off the logit of a box. `earlier` is the picture of the step before, if there is one."""
    box = xyxy[0], xyxy[1], xyxy[2], xyxy[3]
    now = cut(rgb, box, _SIDE)
    doubt = _COLD_DOUBT * _shortfall(cv2.subtract(now[..., 0], now[..., 2]), _WARM)
    if earlier is not None:
        doubt += _STEADY_DOUBT * _shortfall(cv2.absdiff(now, cut(earlier, box, _SIDE)).max(axis=2), _FLICKERING)
    return doubt


def _shortfall(levels: np.ndarray, enough: float) -> float:
    """A flame may fill only a tenth of its box."""
    return max(0.0, 1 - float(np.quantile(levels, 0.9)) / enough)
