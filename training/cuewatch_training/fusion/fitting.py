"""Fits each candidate for fusion to the same rows."""

from functools import partial

import numpy as np
import torch
import xgboost
from torch.nn.utils import parametrize

from cuewatch_services.discriminator.band import Fusion
from cuewatch_services.discriminator.fad import fad, fad_inputs
from cuewatch_training.fusion.networks import MonotoneFad, PaperFad
from cuewatch_training.fusion.rows import Rows

_BATCH = 64
_SLOWER = 5.0


class _Learned(torch.nn.Module):
    """Matrices are learned as logarithms, which need far larger steps than biases and embeddings can bear."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self._is_logarithm = name in MonotoneFad.NON_NEGATIVE

    def forward(self, learned: torch.Tensor) -> torch.Tensor:
        return learned.exp() if self._is_logarithm else learned / _SLOWER

    def right_inverse(self, values: torch.Tensor) -> torch.Tensor:
        return values.log() if self._is_logarithm else values * _SLOWER


def _fit(network: torch.nn.Module, rows: Rows, seed: int, steps: int, rate: float) -> None:
    random = np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for batch in random.choice(len(rows.targets), (steps, _BATCH), p=rows.weights):
        targets = torch.from_numpy(rows.targets[batch]).float()
        logits = network(*map(torch.from_numpy, fad_inputs(rows.tokens[batch])))[:, 0]
        loss = torch.nn.functional.binary_cross_entropy_with_logits(logits, targets)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()


def fit_fad(rows: Rows, seed: int, steps: int = 300) -> MonotoneFad:
    torch.manual_seed(seed)
    network = MonotoneFad()
    places = [(part, name) for part in network.modules() for name, _ in part.named_parameters(recurse=False)]
    for part, name in places:
        parametrize.register_parametrization(part, name, _Learned(name))
    _fit(network, rows, seed, steps, rate=0.04)
    for part, name in places:
        parametrize.remove_parametrizations(part, name)
    return network.frozen()


def fit_paper_fad(rows: Rows, seed: int, steps: int = 200) -> Fusion:
    torch.manual_seed(seed)
    network = PaperFad()
    _fit(network, rows, seed, steps, rate=0.003)
    return partial(fad, network.frozen().run)


def fit_xgboost(rows: Rows, seed: int) -> Fusion:
    features = rows.tokens.reshape(len(rows.tokens), -1)
    options = {"objective": "reg:logistic", "max_depth": 3, "eta": 0.05, "nthread": 1, "seed": seed}
    options["monotone_constraints"] = (1,) * features.shape[1]
    table = xgboost.DMatrix(features, rows.targets, weight=rows.weights * len(features), nthread=1)
    trees = xgboost.train(options, table, num_boost_round=200)
    return lambda tokens: trees.inplace_predict(tokens.reshape(len(tokens), -1))
