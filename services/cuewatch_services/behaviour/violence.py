"""What the `violence` cue proposes: the tube whose movement is most like a fight.

Movement alone cannot tell a fight from a dance, a crowd or a flame, so the second look decides.
"""

import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import logit

from cuewatch_core.linear import LinearHead, load_head
from cuewatch_core.networks.store import Networks
from cuewatch_core.networks.weights import read_arrays, read_once
from cuewatch_core.pictures import resized
from cuewatch_services.behaviour.windows import Window
from cuewatch_services.second_look.backbone import SIDE, crop_around, embed
from cuewatch_services.second_look.checker import Proposal

_CONTEXT = 0.85
# A tube under this share of the picture's height hardly changes how the whole scene looks.
_FAR_HEIGHT, _SCENE_LASTS_S = 0.4, 16.0


def proposal_of(
    strongest: tuple[float, np.ndarray], head: LinearHead, time_s: float, pictures: Sequence[np.ndarray] = ()
) -> Proposal:
    log_odds, xyxy = strongest
    margin = log_odds - float(logit(head.threshold))
    return Proposal(time_s, margin, xyxy, partial(views_of, pictures, xyxy))


def pictures_of(window: Window) -> list[np.ndarray]:
    """The few that `views_of` needs, so that the window itself can go."""
    return [window[eighths * len(window) // 8].rgb for eighths in (4, 1, 3, 5, 7)]


def views_of(pictures: Sequence[np.ndarray], xyxy: np.ndarray) -> list[np.ndarray]:
    """The whole scene, and four moments of the tube in one picture, which shows the action for the price of one."""
    scene, *moments = pictures
    tiles = [resized(crop_around(rgb, xyxy, _CONTEXT), (SIDE // 2,) * 2) for rgb in moments]
    return [scene, np.vstack([np.hstack(tiles[:2]), np.hstack(tiles[2:])])]


class ViewEmbedder:
    """Far tubes share one recent embedding of the scene, which halves the cost of a look in a busy, wide view."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._scene, self._scene_s = np.zeros(0), -math.inf

    def __call__(self, proposal: Proposal) -> np.ndarray:
        scene, action = proposal.views()
        if proposal.xyxy[3] - proposal.xyxy[1] >= _FAR_HEIGHT:
            return embed(self._networks, [scene, action])
        if proposal.time_s - self._scene_s > _SCENE_LASTS_S:
            self._scene, self._scene_s = embed(self._networks, [scene]), proposal.time_s
        return np.vstack([self._scene, embed(self._networks, [action])])


@read_once
def load_violence_head(path: Path) -> LinearHead:
    if "movement" not in (arrays := read_arrays(path)):
        return load_head(path)
    # Format 1 calibrated the sum of this head's logit and that of a second one, which judged the same tube.
    movement, (slope, offset, threshold) = arrays["movement"], arrays["calibration"].tolist()
    return LinearHead(2 * slope * movement[:-1], 2 * slope * float(movement[-1]) + offset, threshold)
