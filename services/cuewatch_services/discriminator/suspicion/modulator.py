"""Feeds SPAN's modulator, which moves each of the three coefficients by up to half, according to the scene."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from cuewatch_core.cue_kinds import BUILT_IN
from cuewatch_services.discriminator.join import Step
from cuewatch_services.discriminator.suspicion.actions import ACTIONS
from cuewatch_services.discriminator.suspicion.score import Coefficients, Score

_SCENE_CUES = [kind.name for kind in BUILT_IN if kind.name != "suspicion"]
FEATURE_SIZES = (len(_SCENE_CUES) + 1, len(ACTIONS), len(ACTIONS) + 3)
"""Visual, confidence and temporal. The network makes the fourth, the concept spectrum, from the confidences."""


def features_of(step: Step, scores: Sequence[Score]) -> list[np.ndarray]:
    """The discriminator sees no pixels, so the other cues stand in for the paper's visual features."""
    current = [act for score in scores for act in score.current.values()]
    past = [act for score in scores for act in score.recent]
    confidence = [max((act.confidence for act in current if act.name == kind.name), default=0.0) for kind in ACTIONS]
    visual = [step.cues[name].score if name in step.cues else 0.0 for name in _SCENE_CUES]
    # A camera runs for ever, so the time since the first action that is remembered replaces the frame number.
    age_s = max((step.time_s - act.start_s for act in (*current, *past)), default=0.0)
    counts = [math.tanh(len(current) / 4), math.tanh(len(past) / 8), math.tanh(age_s / 60)]
    people = math.tanh(len(step.cues["person"].sightings) / 8)
    return [np.array([row], np.float32) for row in ([*visual, people], confidence, [*counts, *map(bool, confidence)])]


def modulated(network: Callable[..., list[np.ndarray]], step: Step, scores: Sequence[Score]) -> Coefficients:
    return Coefficients(*(network(*features_of(step, scores))[0][0] * np.array(Coefficients())).tolist())
