"""Fits the modulator with the paper's wave-aware loss."""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch.nn import functional

from cuewatch_services.discriminator.suspicion.modulator import FEATURE_SIZES, WIDTH, factors_of
from cuewatch_training.suspicion.trace import Trace

Weights = Mapping[str, torch.Tensor]
_MAGNITUDE, _TREND = 0.5, 0.3
# A change of this much in one step counts as a clear direction.
_CLEAR_CHANGE = 0.02
_BATCH = 8


def wave_aware_loss(curve: torch.Tensor, target: torch.Tensor) -> torch.Tensor:
    """Wrong values, wrong sizes of change, and changes in the wrong direction."""
    changes, wanted = (values.diff(prepend=values[:1]) for values in (curve, target))
    against = (-(changes / _CLEAR_CHANGE).tanh() * (wanted / _CLEAR_CHANGE).tanh()).relu().mean()
    return (
        functional.smooth_l1_loss(curve, target) + _MAGNITUDE * functional.mse_loss(changes, wanted) + _TREND * against
    )


def curve_of(trace: Trace, weights: Weights | None) -> torch.Tensor:
    """With no weights, the fixed coefficients."""
    return trace.curve(factors_of(weights, trace.features, torch) if weights else torch.ones(len(trace.times_s), 3))


def fit(pairs: Sequence[tuple[Trace, torch.Tensor]], similarity: np.ndarray, seed: int, steps: int = 60) -> Weights:
    """It starts as the fixed coefficients, and stays so if there is nothing to learn from."""
    torch.manual_seed(seed)
    inputs = FEATURE_SIZES | {"concept": similarity.shape[1], "fuse": WIDTH, "keys": WIDTH, "values": WIDTH}
    learned = {"modality": torch.zeros(WIDTH), "queries": torch.randn(3, WIDTH)}
    learned |= {"delta.matrix": torch.zeros(3, WIDTH), "delta.bias": torch.zeros(3)}
    for name, size in inputs.items():
        learned |= {f"{name}.matrix": torch.randn(size, WIDTH) / size**0.5, f"{name}.bias": torch.zeros(WIDTH)}
    optimiser = torch.optim.Adam([values.requires_grad_() for values in learned.values()], lr=0.02)
    weights = learned | {"concept_similarity": torch.from_numpy(similarity)}
    for batch in np.random.default_rng(seed).integers(len(pairs), size=(steps, _BATCH)) if pairs else ():
        optimiser.zero_grad()
        losses = [wave_aware_loss(curve_of(pairs[index][0], weights), pairs[index][1]) for index in batch]
        torch.stack(losses).mean().backward()
        optimiser.step()
    return {name: values.detach() for name, values in weights.items()}
