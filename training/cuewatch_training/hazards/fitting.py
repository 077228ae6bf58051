"""Fits a head by multiple-instance learning: the best patches in a box must score high, and all others low."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from cuewatch_services.detector.hazards.head import TOP_PATCHES
from cuewatch_training.export.hazard_head import PatchScorer
from cuewatch_training.hazards.samples import Sample

_UNITS = 64
_ROUNDS, _EPOCHS_A_ROUND = 3, 3
_BAG, _BATCH = 8, 128
_LEARNING_RATE, _WEIGHT_DECAY, _DROPOUT = 3e-3, 0.1, 0.2
# A box holds some background too, so its other patches pull only gently.
_DENSE_WEIGHT = 0.2
_MIN_STEPS_A_ROUND = 60


def fit(samples: Sequence[Sample], channels: int, seed: int) -> PatchScorer:
    """Each round trains on a few patches of each sample: first random ones, then those that score highest."""
    torch.manual_seed(seed)
    network = PatchScorer(channels, _UNITS)
    optimiser = torch.optim.AdamW(network.parameters(), weight_decay=_WEIGHT_DECAY)
    bags = [(sample, sample.inside, 1.0) for sample in samples if sample.inside.any()]
    bags += [(sample, sample.outside, 0.0) for sample in samples if sample.outside.sum() >= _BAG]
    truth = torch.tensor([label for _, _, label in bags])
    # A camera that gave hundreds of pictures must not outvote the rest.
    sizes = Counter((sample.group, label) for sample, _, label in bags)
    weights = torch.tensor([sizes[sample.group, label] ** -0.5 for sample, _, label in bags])
    steps = max(_EPOCHS_A_ROUND * len(bags) // _BATCH, _MIN_STEPS_A_ROUND)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, _LEARNING_RATE, total_steps=_ROUNDS * steps)
    random = np.random.default_rng(seed)
    for round_number in range(_ROUNDS):
        patches = torch.stack(
            [_bag(sample.patches, mask, network if round_number else None, random) for sample, mask, _ in bags]
        )[..., :channels]
        for _ in range(steps):
            rows = torch.multinomial(weights, _BATCH, replacement=True)
            kept = (torch.rand(_BATCH, 1, channels) >= _DROPOUT) / (1 - _DROPOUT)
            loss = _loss(network(patches[rows] * kept), truth[rows])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
    return network


def _bag(
    patches: np.ndarray, mask: np.ndarray, network: PatchScorer | None, random: np.random.Generator
) -> torch.Tensor:
    rows = np.flatnonzero(mask)
    chosen = random.choice(rows, _BAG, replace=len(rows) < _BAG)
    if network is not None:
        best = rows[np.argsort(-network.logits(patches)[rows])[: _BAG - 2]]
        chosen[: len(best)] = best
    return torch.from_numpy(patches[chosen]).float()


def _loss(logits: torch.Tensor, truth: torch.Tensor) -> torch.Tensor:
    best = functional.binary_cross_entropy_with_logits(logits.topk(TOP_PATCHES).values.mean(dim=1), truth)
    return best + _DENSE_WEIGHT * functional.binary_cross_entropy_with_logits(logits, truth[:, None].expand_as(logits))
