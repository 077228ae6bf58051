"""The published design for `anomaly`: whole frames through ResNet-50, then a BiGRU with temporal attention."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from cuewatch_core.cues import nothing, scored
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_core.networks.weights import read_once
from cuewatch_core.pictures import resized
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.behaviour.windows import WINDOW_S, Window, WindowCutter, spread_over

WEIGHTS_FILE = "anomaly_sequence.npz"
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


def sequence_logit(weights: Mapping[str, np.ndarray], sequence: np.ndarray) -> float:
    """The trained head's forward pass, in NumPy, from its torch parameters."""

    def dense(name: str, inputs: np.ndarray) -> np.ndarray:
        return inputs @ weights[f"{name}.weight"].T + weights[f"{name}.bias"]

    def gru(suffix: str, inputs: np.ndarray) -> np.ndarray:
        states = [np.zeros(weights[f"gru.weight_hh_{suffix}"].shape[1])]
        for from_input in inputs @ weights[f"gru.weight_ih_{suffix}"].T + weights[f"gru.bias_ih_{suffix}"]:
            from_state = weights[f"gru.weight_hh_{suffix}"] @ states[-1] + weights[f"gru.bias_hh_{suffix}"]
            reset, update, _ = np.split(expit(from_input + from_state), 3)
            candidate = np.tanh(np.split(from_input, 3)[2] + reset * np.split(from_state, 3)[2])
            states.append((1 - update) * candidate + update * states[-1])
        return np.array(states[1:])

    standard = (sequence - sequence.mean(axis=1, keepdims=True)) / np.sqrt(sequence.var(axis=1, keepdims=True) + 1e-5)
    projected = dense("project", standard * weights["norm.weight"] + weights["norm.bias"]).clip(0)
    states = np.hstack([gru("l0", projected), gru("l0_reverse", projected[::-1])[::-1]])
    attended = (softmax(dense("attend", np.tanh(states)), axis=0) * states).sum(axis=0)
    return float(dense("decide", dense("hidden", attended).clip(0))[0])


@read_once
def _load_weights(path: Path) -> dict[str, np.ndarray]:
    with np.load(path) as arrays:
        return dict(arrays)


class SequenceReader:
    def __init__(self, weights_file: Path, networks: Networks) -> None:
        self._weights = _load_weights(weights_file)
        self._cutter = WindowCutter()
        self._sequences = FrameSequences(networks)
        self._cue, self._scored_s = nothing("anomaly"), 0.0

    def observe(self, regions: Regions) -> None:
        if window := self._cutter.add(regions):
            score = float(expit(sequence_logit(self._weights, self._sequences.of(window))))
            self._cue, self._scored_s = scored("anomaly", score), regions.frame.time_s
        elif regions.frame.time_s - self._scored_s > WINDOW_S:
            self._cue = nothing("anomaly")

    def cues(self) -> list[Cue]:
        return [self._cue]
