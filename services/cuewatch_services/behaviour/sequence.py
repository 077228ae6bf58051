"""The published design for `anomaly`: whole frames through ResNet-50, then a BiGRU with temporal attention."""

import numpy as np
from scipy.special import expit

from cuewatch_core.cues import nothing, scored
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks, NetworkSpec, TrainedNetwork
from cuewatch_core.pictures import resized
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.behaviour.windows import WINDOW_S, Window, WindowCutter, spread_over

WEIGHTS_FILE = "anomaly_sequence.npz"
HEAD = TrainedNetwork("anomaly_sequence", WEIGHTS_FILE)
SEQUENCE_LENGTH = 16
_SIDE = 224
BACKBONE = NetworkSpec(
    "timm_features", "timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", (("side", _SIDE),)
)


class FrameSequences:
    """Windows overlap by half, so each picture's features are kept for the next."""

    def __init__(self, networks: Networks) -> None:
        self._backbone = networks.load(BACKBONE)
        self._known: dict[float, np.ndarray] = {}

    def of(self, window: Window) -> np.ndarray:
        """(16, 2048)"""
        chosen = [window[index] for index in spread_over(window, SEQUENCE_LENGTH)]
        self._known = {time_s: features for time_s, features in self._known.items() if time_s >= window[0].time_s}
        for moment in chosen:
            if moment.time_s not in self._known:
                self._known[moment.time_s] = self._backbone(resized(moment.rgb, (_SIDE, _SIDE))[None])[0][0]
        return np.stack([self._known[moment.time_s] for moment in chosen])


class SequenceReader:
    def __init__(self, networks: Networks) -> None:
        self._head = HEAD.load(networks)
        self._cutter = WindowCutter()
        self._sequences = FrameSequences(networks)
        self._cue, self._scored_s = nothing("anomaly"), 0.0

    def observe(self, regions: Regions) -> None:
        if window := self._cutter.add(regions):
            score = float(expit(self._head(self._sequences.of(window)[None])[0].item()))
            self._cue, self._scored_s = scored("anomaly", score), regions.frame.time_s
        elif regions.frame.time_s - self._scored_s > WINDOW_S:
            self._cue = nothing("anomaly")

    def cues(self) -> list[Cue]:
        return [self._cue]
