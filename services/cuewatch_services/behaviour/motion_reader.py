"""The `violence` and `anomaly` cues: two linear heads on the same description of movement."""

from collections.abc import Mapping

from scipy.special import expit

from cuewatch_core.cues import CueName, nothing, scored, sighting
from cuewatch_core.linear import LinearHead
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import Describer
from cuewatch_services.behaviour.windows import WindowCutter


class MotionReader:
    def __init__(self, heads: Mapping[CueName, LinearHead], networks: Networks) -> None:
        self._heads = heads
        self._cutter = WindowCutter()
        self._describer = Describer(networks)
        self._confirmations = {name: Confirmation() for name in heads}
        self._time_s = 0.0
        self._ended = self._still = False

    def observe(self, regions: Regions) -> None:
        self._time_s, self._ended, self._still = regions.frame.time_s, regions.frame.last, regions.frame.still
        if not self._still and (window := self._cutter.add(regions)):
            description = self._describer.describe(window)
            for name, head in self._heads.items():
                self._confirmations[name].add(description, head.logits(description.features))

    def cues(self) -> list[Cue]:
        """None for a still picture, which shows no movement to judge."""
        return [] if self._still else [self._cue(name) for name in self._heads]

    def _cue(self, name: CueName) -> Cue:
        strongest = self._confirmations[name].strongest(self._time_s, ended=self._ended)
        if strongest is None:
            return nothing(name)
        score = float(expit(strongest[0]))
        return scored(
            name, score, threshold=self._heads[name].threshold, sightings=[sighting(name, score, strongest[1])]
        )
