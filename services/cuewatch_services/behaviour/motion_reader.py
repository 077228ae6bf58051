"""The `violence` and `anomaly` cues, which share one description of movement."""

from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from cuewatch_core.cues import nothing, scored, sighting
from cuewatch_core.linear import LinearHead
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import Describer, Description
from cuewatch_services.behaviour.tubes import find_tubes
from cuewatch_services.behaviour.violence import ViewEmbedder, pictures_of, proposal_of
from cuewatch_services.behaviour.windows import WINDOW_S, Window, WindowCutter
from cuewatch_services.second_look.checker import Checker

# A window this far under the threshold, in log-odds, stands for the next one too, unless that is so much more agitated.
_CALM, _LIVELIER = 3.5, 1.35


class MotionReader:
    def __init__(self, heads: dict[str, LinearHead], networks: Networks) -> None:
        self._heads = heads
        self._checker = Checker.of("violence", networks, look=ViewEmbedder(networks)) if "violence" in heads else None
        self._cutter = WindowCutter()
        self._describer = Describer(networks)
        self._confirmations = {name: Confirmation() for name in heads}
        self._pictures: list[np.ndarray] = []
        self._calm: tuple[Description, float] | None = None
        """The last window and its agitation, if it was plainly no fight."""
        self._time_s = 0.0
        self._ended = self._still = False

    def observe(self, regions: Regions) -> None:
        self._time_s, self._ended, self._still = regions.frame.time_s, regions.frame.last, regions.frame.still
        if self._still or not (window := self._cutter.add(regions)):
            return
        self._pictures, description = pictures_of(window), self._describe(window)
        for name, head in self._heads.items():
            self._confirmations[name].add(description, head.logits(description.features))

    def cues(self) -> list[Cue]:
        """None for a still picture, which shows no movement to judge."""
        return [] if self._still else [self._cue(name, head) for name, head in self._heads.items()]

    def _describe(self, window: Window) -> Description:
        tubes, calm, self._calm = find_tubes(window), self._calm, None
        agitation, time_s = max(tube.agitation for tube in tubes), window[-1].time_s
        if calm and time_s - calm[0].time_s < WINDOW_S and agitation <= _LIVELIER * calm[1]:
            return replace(calm[0], time_s=time_s)
        description, head = self._describer.describe(window, tubes), self._heads.get("violence")
        if head and head.logits(description.features).max() < logit(head.threshold) - _CALM:
            self._calm = description, agitation
        return description

    def _cue(self, name: str, head: LinearHead) -> Cue:
        strongest = self._confirmations[name].strongest(self._time_s, ended=self._ended)
        if strongest is None:
            self._pictures = []
            return nothing(name)
        if self._checker and name == "violence":
            return self._checker.cue(proposal_of(strongest, head, self._time_s, self._pictures))
        score = float(expit(strongest[0]))
        return scored(name, score, threshold=head.threshold, sightings=[sighting(name, score, strongest[1])])
