"""Feeds FAD, the transformer that fuses cues."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

from cuewatch_core.cue_kinds import BUILT_IN
from cuewatch_services.discriminator.noisy_or import noisy_or


def fad_inputs(tokens: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Cues from other packages have no position in it, and count through the noisy-OR alone."""
    return tokens[:, : len(BUILT_IN)].astype(np.float32), logit(noisy_or(tokens))[:, None].astype(np.float32)


def fad(network: Callable[..., list[np.ndarray]], tokens: np.ndarray) -> np.ndarray:
    return expit(network(*fad_inputs(tokens))[0][:, 0].astype(float))
