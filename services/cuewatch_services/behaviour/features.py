"""Describes the movement in one tube: statistics of its optical flow, and what an image network makes of it."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from cuewatch_core.motion import DenseFlow, difference_stack
from cuewatch_core.networks.efficientnet import EFFICIENTNET
from cuewatch_core.networks.store import Networks
from cuewatch_core.objects import iou
from cuewatch_core.pictures import resized, size_of
from cuewatch_services.behaviour.tubes import Tube
from cuewatch_services.behaviour.windows import Window

_CROP_SIDE = 160
BACKBONE = EFFICIENTNET
MEASURED_FEATURES = 53
"""So many features come first and are measured; the rest are the network's."""
_FLOW_SIDE = 48
# Flow is invented where the picture does not change by about this many grey levels.
_TRUSTED_CHANGE = 6.0


@dataclass(frozen=True)
class Description:
    """One window's tubes."""

    time_s: float
    xyxy: np.ndarray
    """(tubes, 4), in fractions of the picture."""
    features: np.ndarray
    """(tubes, features)"""


class Describer:
    def __init__(self, networks: Networks) -> None:
        self._backbone = networks.load(BACKBONE)
        self._flow = DenseFlow(finest_scale=0)

    def describe(self, window: Window, tubes: list[Tube], *, mirrored: bool = False) -> Description:
        measured, views = [], []
        interval_s = (window[-1].time_s - window[0].time_s) / (len(window) - 1)
        middles = len(window) // 4, 3 * len(window) // 4
        for tube in tubes:
            greys = tube.greys(window, _CROP_SIDE)[..., :: -1 if mirrored else 1]
            measured.append(np.concatenate([self._flow_statistics(greys, interval_s), _company(tube)]))
            views += [difference_stack(greys, middle - 1) for middle in middles]
        # The root keeps a few strong channels from drowning the others.
        seen = np.sqrt(self._backbone(np.stack(views))[0].clip(0)).reshape(len(tubes), len(middles), -1).mean(axis=1)
        features = np.hstack([measured, seen]).astype(np.float32)
        xyxy = np.array([tube.xyxy for tube in tubes]) / np.tile(size_of(window[0].grey), 2)
        return Description(window[-1].time_s, xyxy, features)

    def _flow_statistics(self, greys: np.ndarray, interval_s: float) -> np.ndarray:
        """Speeds are in sides of the tube a second, so near and far people compare."""
        small = np.stack([resized(np.ascontiguousarray(grey), (_FLOW_SIDE, _FLOW_SIDE)) for grey in greys])
        inner = np.s_[:, 4:-4:2, 4:-4:2]
        levels = small[inner].astype(np.float32)
        change = np.abs(np.diff(levels, axis=0))
        trust = np.minimum(change / _TRUSTED_CHANGE, 1)[..., None]
        flow = (
            np.stack([self._flow.between(*pair) for pair in pairwise(small)])[inner] * trust / (_FLOW_SIDE * interval_s)
        )
        speed = np.linalg.norm(flow, axis=-1)
        drift = flow.sum(axis=(1, 2)) / np.maximum(trust.sum(axis=(1, 2)), 1)
        jerk = np.linalg.norm(np.diff(flow, axis=0), axis=-1)
        discord = np.linalg.norm(flow - drift[:, None, None] * trust, axis=-1)
        agitation = speed.mean(axis=0) - np.linalg.norm(flow.mean(axis=0), axis=-1)
        sideways, upright = np.abs(flow).transpose(3, 0, 1, 2)
        statistics = [agitation.mean(), np.percentile(agitation, 95), np.linalg.norm(drift.mean(axis=0))]
        statistics += [np.linalg.norm(np.diff(drift, axis=0), axis=1).mean(), np.abs(drift[:, 1]).mean()]
        for field in (
            speed,
            jerk,
            discord,
            sideways,
            upright,
            *np.split(speed, 2, axis=1),
            change / (levels.std() + 5),
        ):
            rows = np.sort(field.reshape(len(field), -1), axis=1)
            means, highs = rows.mean(axis=1), rows[:, int(0.95 * rows.shape[1])]
            statistics += [means.mean(), means.std(), highs.mean(), highs.max(), np.median(highs)]
        return np.log(np.array(statistics) + 0.01)


def _company(tube: Tube) -> np.ndarray:
    """How many people are in the tube, how close, and whether one is lying."""
    persons, count = tube.persons_xyxy, len(tube.persons_xyxy)
    closeness = (iou(persons, persons) - np.eye(count)).max(initial=0) ** 0.5
    widths, heights = (persons[:, 2:] - persons[:, :2]).clip(1).T
    flatness = np.log(widths / heights).max() if count else 0.0
    counts = [count == 0, count == 1, count >= 2, np.log1p(count)]
    return np.array([*counts, closeness, flatness, np.log(tube.side_px), np.log(max(tube.agitation, 0) + 0.01)])
