"""SPAN's modulator: it moves each of the three coefficients by up to half, according to the scene."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cuewatch_core.cue_kinds import BUILT_IN
from cuewatch_services.discriminator.join import Step
from cuewatch_services.discriminator.suspicion.actions import ACTIONS
from cuewatch_services.discriminator.suspicion.score import Coefficients, Score

WIDTH = 16
_SCENE_CUES = [kind.name for kind in BUILT_IN if kind.name != "suspicion"]
FEATURE_SIZES = {"visual": len(_SCENE_CUES) + 1, "confidence": len(ACTIONS), "temporal": len(ACTIONS) + 3}
"""The fourth feature, the concept spectrum, is made from the confidences."""


def features_of(step: Step, scores: Sequence[Score]) -> dict[str, np.ndarray]:
    """The discriminator sees no pixels, so the other cues stand in for the paper's visual features."""
    current = [act for score in scores for act in score.current.values()]
    past = [act for score in scores for act in score.recent]
    confidence = [max((act.confidence for act in current if act.name == kind.name), default=0.0) for kind in ACTIONS]
    visual = [step.cues[name].score if name in step.cues else 0.0 for name in _SCENE_CUES]
    # A camera runs for ever, so the time since the first action that is remembered replaces the frame number.
    age_s = max((step.time_s - act.start_s for act in (*current, *past)), default=0.0)
    counts = [math.tanh(len(current) / 4), math.tanh(len(past) / 8), math.tanh(age_s / 60)]
    return {
        "visual": np.array([*visual, math.tanh(len(step.cues["person"].sightings) / 8)], np.float32),
        "confidence": np.array(confidence, np.float32),
        "temporal": np.array([*counts, *map(bool, confidence)], np.float32),
    }


def factors_of(weights: Mapping[str, Any], features: Mapping[str, Any], library: Any) -> Any:
    """(..., 3), each from 0.5 to 1.5. `library` is NumPy, or torch while training."""

    def dense(name: str, inputs: Any) -> Any:
        return inputs @ weights[f"{name}.matrix"] + weights[f"{name}.bias"]

    def softmax(logits: Any) -> Any:
        powers = library.exp(logits.clip(-30, 30))
        return powers / powers.sum(-1)[..., None]

    features = {**features, "concept": features["confidence"] @ weights["concept_similarity"]}
    projected = library.stack([library.tanh(dense(name, feature)) for name, feature in features.items()], -2)
    shares = softmax(projected @ weights["modality"])
    # One token for each modality, because attention to a single fused vector would be constant.
    fused = library.tanh(dense("fuse", shares[..., None] * projected))
    attention = softmax(weights["queries"] @ dense("keys", fused).swapaxes(-1, -2) / math.sqrt(WIDTH))
    contexts = attention @ dense("values", fused)
    return 1 + 0.5 * library.tanh((contexts * weights["delta.matrix"]).sum(-1) + weights["delta.bias"])


def modulated(weights: Mapping[str, np.ndarray], step: Step, scores: Sequence[Score]) -> Coefficients:
    return Coefficients(*(factors_of(weights, features_of(step, scores), np) * np.array(Coefficients())).tolist())
