"""The `posture` cue: how abnormal people's postures look. Its sightings carry their landmarks."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean

import numpy as np

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import nothing, scored, sighting
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Network, Networks, NetworkSpec, TrainedNetwork
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.pose_fusion.bodies import TRUNK_NETWORK, Body, BodyEncoder, BodySampler, activations
from cuewatch_services.pose_fusion.landmarks import POSE_NETWORK
from cuewatch_services.pose_fusion.layers import check_layers
from cuewatch_services.pose_fusion.posture_dcnn import DCNN_LAYERS, DCNN_NETWORK, dcnn_chances, drawings
from cuewatch_services.pose_fusion.posture_model import TAIL_NETWORK, WEIGHTS_FILE, load_posture_model

_PERSONS_PER_S = 2.0
_SMOOTHED_READINGS = 4
# While everyone looks ordinary, they are read less often.
_ORDINARY, _ORDINARY_PACE = 0.5, 0.5


class TrackSmoother:
    def __init__(self) -> None:
        self._readings: dict[int, deque[float]] = {}

    def update(self, in_view: Iterable[int], readings: Iterable[tuple[int, float]]) -> dict[int, float]:
        """The mean of the latest readings of each track that is in view and has any."""
        self._readings = {key: self._readings.get(key, deque(maxlen=_SMOOTHED_READINGS)) for key in in_view}
        for track_id, chance in readings:
            self._readings[track_id].append(chance)
        return {track_id: fmean(chances) for track_id, chances in self._readings.items() if chances}


class PostureReader:
    def __init__(
        self,
        networks: Networks,
        encode: BodyEncoder,
        spec: NetworkSpec,
        chances: Callable[[Network, Sequence[Body]], np.ndarray],
    ) -> None:
        self._networks, self._spec, self._chances = networks, spec, chances
        self._sampler = BodySampler(networks, _PERSONS_PER_S, encode)
        self._smoother = TrackSmoother()
        self._persons = Objects()
        self._bodies: list[Body] = []
        self._pace = 1.0

    def observe(self, regions: Regions) -> None:
        self._persons, self._bodies = regions.tracks.persons, self._sampler.sample(regions, self._pace)

    def cues(self) -> list[Cue]:
        chances = self._chances(self._networks.load(self._spec), self._bodies).tolist() if self._bodies else []
        track_ids = self._persons.track_ids.tolist()
        scores = self._smoother.update(track_ids, zip([body.track_id for body in self._bodies], chances, strict=True))
        self._pace = _ORDINARY_PACE if max(scores.values(), default=1) < _ORDINARY else 1.0
        sightings = {
            track_id: sighting("posture", scores[track_id], xyxy, track_id)
            for track_id, xyxy in zip(track_ids, self._persons.xyxy, strict=True)
            if track_id in scores
        }
        for body in self._bodies:
            if body.landmarks is not None:
                sightings[body.track_id].landmarks.extend(body.landmarks.ravel().tolist())
        return [scored("posture", max(scores.values()), sightings=sightings.values()) if scores else nothing("posture")]


def _reader(rules: Rules, networks: Networks) -> PostureReader:
    if rules.options("posture").model == "dcnn":
        path = networks.weights(DCNN_NETWORK.file_name)
        check_layers(path, DCNN_LAYERS, classes=1)
        return PostureReader(networks, drawings, DCNN_NETWORK.spec(path), dcnn_chances)
    path = networks.weights(WEIGHTS_FILE)
    return PostureReader(networks, activations, TAIL_NETWORK.spec(path), load_posture_model(path).chances)


def _networks(rules: Rules) -> tuple[NetworkSpec | TrainedNetwork, ...]:
    is_dcnn = rules.options("posture").model == "dcnn"
    return (POSE_NETWORK, DCNN_NETWORK) if is_dcnn else (POSE_NETWORK, TRUNK_NETWORK, TAIL_NETWORK)


POSTURE = ReaderKind(("posture",), make=_reader, networks=_networks)
