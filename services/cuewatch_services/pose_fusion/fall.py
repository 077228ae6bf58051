"""The `fall` cue: a person who goes down and stays down."""

import numpy as np
from scipy.special import expit

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import missing, nothing, scored, sighting
from cuewatch_core.faults import LOW_RATE
from cuewatch_core.linear import LinearHead, load_head
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.pose_fusion.fall_watch import FallWatch
from cuewatch_services.pose_fusion.landmarks import POSE_NETWORK

WEIGHTS_FILE = "fall.npz"
# With pictures further apart, a fall can go unseen.
_LONGEST_INTERVAL_S = 1.3


def chance_of_fall(head: LinearHead, strength: float) -> float:
    return float(expit(head.logits(np.array([strength])))) if strength > 0 else 0.0


class FallReader:
    def __init__(self, networks: Networks) -> None:
        self._head = load_head(networks.weights(WEIGHTS_FILE))
        self._watch = FallWatch(networks)

    def observe(self, regions: Regions) -> None:
        self._watch.observe(regions)

    def cues(self) -> list[Cue]:
        fallen = self._watch.fallen()
        is_too_sparse = self._watch.rate.interval_s > _LONGEST_INTERVAL_S
        scores = [chance_of_fall(self._head, one.strength) for one in fallen]
        if is_too_sparse and max(scores, default=0) < self._head.threshold:
            return [missing("fall", LOW_RATE)]
        if not fallen:
            return [nothing("fall")]
        sightings = [
            sighting("fallen person", score, one.xyxy, one.track_id)
            for one, score in zip(fallen, scores, strict=True)
            if score >= min(scores[0], self._head.threshold)
        ]
        return [scored("fall", scores[0], threshold=self._head.threshold, sightings=sightings)]


FALL = ReaderKind(("fall",), make=lambda rules, networks: FallReader(networks), networks=lambda rules: (POSE_NETWORK,))
