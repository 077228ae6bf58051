"""Fits each candidate for fusion to the same rows."""

import numpy as np
import torch
import xgboost

from cuewatch_services.discriminator.band import Fusion
from cuewatch_training.fusion.networks import MonotoneFad, PaperFad
from cuewatch_training.fusion.rows import Rows

_BATCH = 64


def _fit(network: torch.nn.Module, rows: Rows, seed: int, steps: int, rate: float) -> None:
    random = np.random.default_rng(seed)
    optimiser = torch.optim.Adam(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, total_steps=steps)
    for batch in random.choice(len(rows.targets), (steps, _BATCH), p=rows.weights):
        targets = torch.from_numpy(rows.targets[batch]).float()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(network(rows.tokens[batch]), targets)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
    network.eval()


def fit_fad(rows: Rows, seed: int, steps: int = 300) -> dict[str, np.ndarray]:
    torch.manual_seed(seed)
    network = MonotoneFad()
    _fit(network, rows, seed, steps, rate=0.04)
    return {name: values.detach().numpy() for name, values in network.weights().items()}


def fit_paper_fad(rows: Rows, seed: int, steps: int = 200) -> Fusion:
    torch.manual_seed(seed)
    network = PaperFad()
    _fit(network, rows, seed, steps, rate=0.003)
    network.requires_grad_(False)
    return lambda tokens: network(tokens).double().sigmoid().numpy()


def fit_xgboost(rows: Rows, seed: int) -> Fusion:
    features = rows.tokens.reshape(len(rows.tokens), -1)
    options = {"objective": "reg:logistic", "max_depth": 3, "eta": 0.05, "nthread": 1, "seed": seed}
    options["monotone_constraints"] = (1,) * features.shape[1]
    table = xgboost.DMatrix(features, rows.targets, weight=rows.weights * len(features), nthread=1)
    trees = xgboost.train(options, table, num_boost_round=200)
    return lambda tokens: trees.inplace_predict(tokens.reshape(len(tokens), -1))
