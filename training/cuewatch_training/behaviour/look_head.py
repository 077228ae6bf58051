"""Trains the head of the second look, on the tubes that held-out heads of movement asked about."""

from collections.abc import Sequence

import numpy as np

from cuewatch_core.linear import LinearHead
from cuewatch_services.behaviour.features import MEASURED_FEATURES
from cuewatch_training.behaviour.clips import TubeClip
from cuewatch_training.behaviour.tube_head import clip_weights
from cuewatch_training.linear import fit_head

_STRENGTH = 0.01
_WORDS_EMPHASIS, _MEASURED_EMPHASIS = 5.0, 1.5
_POSITIVE_FOCUS, _NEGATIVE_FOCUS = 1.0, 0.5


def fit_look_head(clips: Sequence[TubeClip], truth: np.ndarray, movements: Sequence[LinearHead]) -> LinearHead:
    """`movements` has, for each clip, the head that chose its looks."""
    looks = [
        (owner, look, movement.logits(window.features[row]))
        for owner, (clip, movement) in enumerate(zip(clips, movements, strict=True))
        for window in clip.windows
        for row in range(len(window.features))
        if (look := clip.looks.get((window.time_s, row))) is not None and clip.is_labelled_at(window.time_s)
    ]
    owners, features, logits = map(np.array, zip(*looks, strict=True))
    attention = np.exp(np.where(truth[owners], _POSITIVE_FOCUS, _NEGATIVE_FOCUS) * logits.clip(-4, 4))
    weights = clip_weights(clips, truth)[owners] * attention / np.bincount(owners, attention)[owners]
    emphasis = np.ones(features.shape[1], np.float32)
    emphasis[0], emphasis[1 : 1 + MEASURED_FEATURES] = _WORDS_EMPHASIS, _MEASURED_EMPHASIS
    return fit_head(features, truth[owners], weights, _STRENGTH, emphasis)
