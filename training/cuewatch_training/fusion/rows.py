"""Turns clips, which are labelled as a whole, into the single steps that fusion learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuewatch_core.errors import InputError
from cuewatch_core.networks.store import Networks
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.discriminator.band import risk_of
from cuewatch_services.discriminator.features import STRENGTH, features_of
from cuewatch_services.discriminator.noisy_or import noisy_or
from cuewatch_services.discriminator.synthetic import made_up_features
from cuewatch_services.pipeline.replay import judge
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.fusion.policy import policy_targets
from cuewatch_training.risk.clips import DANGER_LABELS, Clip, Footage
from cuewatch_training.risk.playback import Playback

_STRETCH_STEPS = 10
_POLICY_SCENES = 2000
_POLICY_SHARE = 0.4
# Ordinary moments outnumber dangers far more on a camera than among the clips.
_NORMAL_WEIGHT = 2.0


@dataclass(frozen=True)
class Timeline:
    clip: Clip
    steps: list[dict[str, Cue]]
    features: np.ndarray
    """(steps, cue names, 3)."""

    @property
    def is_dangerous(self) -> bool:
        return self.clip.example.label != NORMAL


@dataclass(frozen=True)
class Rows:
    tokens: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    """They add up to 1."""


def timelines_of(footage: Footage, networks: Networks) -> list[Timeline]:
    timelines = []
    for clip in footage.clips:
        if clip.is_judged and (risks := Playback.of(judge(clip.reports, footage.rules, networks, noisy_or)).risks):
            steps = [{cue.name: cue for cue in message.cues} for message in risks]
            timelines.append(Timeline(clip, steps, np.array([features_of(cues, footage.rules) for cues in steps])))
    for is_dangerous in (True, False):
        if len({one.clip.fold for one in timelines if one.is_dangerous == is_dangerous}) < 2:
            labels = " or ".join(DANGER_LABELS) if is_dangerous else NORMAL
            raise InputError(f"clips labelled {labels} must come from more groups, so that some can be held out")
    return timelines


def rows_of(timelines: Sequence[Timeline], seed: int) -> Rows:
    """A dangerous clip gives its worst step; a normal one, the worst of every few seconds."""
    features, targets, weights = [], [], []
    for timeline in timelines:
        risks = risk_of(timeline.features, noisy_or)
        stretches = 1 if timeline.is_dangerous else max(len(risks) // _STRETCH_STEPS, 1)
        for steps in np.array_split(np.arange(len(risks)), stretches):
            features.append(timeline.features[steps[risks[steps].argmax()]])
            targets.append(float(timeline.is_dangerous))
            weights.append((1 if timeline.is_dangerous else _NORMAL_WEIGHT) / stretches**0.5)
    made_up = made_up_features(_POLICY_SCENES, np.random.default_rng(seed))
    footage_weights = (1 - _POLICY_SHARE) * np.array(weights) / sum(weights)
    return Rows(
        np.concatenate([features, made_up])[..., :STRENGTH],
        np.concatenate([targets, policy_targets(made_up)]),
        np.concatenate([footage_weights, np.full(len(made_up), _POLICY_SHARE / len(made_up))]),
    )
