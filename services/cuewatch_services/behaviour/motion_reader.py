"""The `violence` and `anomaly` cues, which share one description of movement."""

from functools import partial

from scipy.special import expit

from cuewatch_core.cues import nothing, scored, sighting
from cuewatch_core.linear import LinearHead
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import Describer
from cuewatch_services.behaviour.second_look import look_features
from cuewatch_services.behaviour.violence_model import ViolenceJudge, ViolenceModel
from cuewatch_services.behaviour.windows import WindowCutter


class MotionReader:
    def __init__(self, violence: ViolenceModel | None, anomaly: LinearHead | None, networks: Networks) -> None:
        self._violence, self._anomaly = ViolenceJudge(violence) if violence else None, anomaly
        self._networks = networks
        self._cutter = WindowCutter()
        self._describer = Describer(networks)
        self._confirmations = {"violence": Confirmation(), "anomaly": Confirmation()}
        self._time_s = 0.0
        self._ended = self._still = False

    def observe(self, regions: Regions) -> None:
        self._time_s, self._ended, self._still = regions.frame.time_s, regions.frame.last, regions.frame.still
        if self._still or not (window := self._cutter.add(regions)):
            return
        description = self._describer.describe(window)
        if self._violence:
            look = partial(look_features, self._networks, window, description)
            self._confirmations["violence"].add(description, self._violence.logits(description, look))
        if self._anomaly:
            self._confirmations["anomaly"].add(description, self._anomaly.logits(description.features))

    def cues(self) -> list[Cue]:
        """None for a still picture, which shows no movement to judge."""
        cues = [self._cue("violence", self._violence.model.threshold)] if self._violence else []
        cues += [self._cue("anomaly", self._anomaly.threshold)] if self._anomaly else []
        return [] if self._still else cues

    def _cue(self, name: str, threshold: float) -> Cue:
        strongest = self._confirmations[name].strongest(self._time_s, ended=self._ended)
        if strongest is None:
            return nothing(name)
        score = float(expit(strongest[0]))
        return scored(name, score, threshold=threshold, sightings=[sighting(name, score, strongest[1])])
