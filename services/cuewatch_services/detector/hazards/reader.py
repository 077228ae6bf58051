"""Reads `weapon` and `fire` together, so that one pass of the backbone over the picture serves both."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial

import numpy as np

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.detector.hazards.head import Head, head_network, load_hazard_head
from cuewatch_services.detector.hazards.patches import BACKBONE, describe
from cuewatch_services.detector.hazards.watch import SEARCHES, WHOLE_EVERY_S, Watch
from cuewatch_services.detector.hazards.windows import Window
from cuewatch_services.detector.pacing import Novelty, is_due

NAMES = tuple(SEARCHES)


class HazardReader:
    def __init__(self, heads: Mapping[str, Head], describer: Callable[[np.ndarray, Window], np.ndarray]) -> None:
        self._watches = [Watch(name, head) for name, head in heads.items()]
        self._describer = describer
        self._whole_s = -math.inf
        self._novelty = Novelty()

    def observe(self, regions: Regions) -> None:
        frame, rgb = regions.frame, regions.frame.rgb
        if frame.status == CAMERA_STATUS_OFFLINE:
            self._novelty = Novelty()
            for watch in self._watches:
                watch.forget()
        if rgb is None or not frame.closes_step:
            return
        look = cache(partial(self._describer, rgb))
        whole_is_due = is_due(self._whole_s, WHOLE_EVERY_S, frame.time_s) and self._novelty.admits(
            rgb, moving=frame.moving
        )
        if whole_is_due:
            self._whole_s = frame.time_s
        for watch in self._watches:
            if frame.still:
                watch.read_still(regions, rgb, look)
            else:
                watch.read_step(regions, rgb, look, whole_is_due=whole_is_due)

    def cues(self) -> list[Cue]:
        return [watch.cue for watch in self._watches]


def _make(rules: Rules, networks: Networks) -> HazardReader:
    heads = {name: load_hazard_head(name, networks) for name in NAMES if rules.cue(name).enabled}
    return HazardReader(heads, partial(describe, networks))


HAZARDS = ReaderKind(
    NAMES,
    make=_make,
    networks=lambda rules: (BACKBONE, *(head_network(name) for name in NAMES if rules.cue(name).enabled)),
)
