"""Fits the graph network, whole or with one part left out."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import torch
from torch.nn import functional

from cuewatch_core.objects import VEHICLES
from cuewatch_services.scene.graph import stacked
from cuewatch_services.scene.graph_network import CLASSES, SAGE_LAYERS, STATES, Reading, read_graphs
from cuewatch_training.scene.samples import UNKNOWN, Sample

Weights = dict[str, np.ndarray]
FULL = "full"
_VIT = ("looks", "context")
_GNN = tuple(f"sage{depth}" for depth in range(SAGE_LAYERS))
_ATTENTION = ("query", "key", "value", "readout")
VARIANTS = {
    "ViT only": _VIT,
    "GNN only": _GNN,
    "ViT and GNN, no attention": _VIT + _GNN,
    FULL: _VIT + _GNN + _ATTENTION,
}
_WIDTH = 128
_DROPOUT = 0.3
_OBJECT_SHARE, _SCENE_SHARE = 0.6, 0.4
_EPOCHS, _BATCH, _LEARNING_RATE = 12, 32, 2e-3
_DETECTOR_PRIOR = 2.0
# Where nobody published a class, the detector's counts this much, so that an odd camera does not flip classes.
_DETECTOR_LABEL_WEIGHT = 0.1


def _initial(parts: Sequence[str], channels: int, facts: int) -> dict[str, torch.Tensor]:
    inputs = {"facts": facts, "fuse": 2 * _WIDTH, "scene": (2 if "looks" in parts else 1) * _WIDTH, "states": _WIDTH}
    inputs |= {name: channels if name in _VIT else 2 * _WIDTH if name in _GNN else _WIDTH for name in parts}
    inputs["classes"] = _WIDTH + len(VEHICLES)
    outputs = {"readout": 1, "classes": len(CLASSES), "states": len(STATES)}
    weights = {}
    for name, count in inputs.items():
        weights[name] = (2 * torch.rand(count, outputs.get(name, _WIDTH)) - 1) / count**0.5
        weights[f"{name}.bias"] = torch.zeros(outputs.get(name, _WIDTH))
    # A few facts start as loud as several hundred channels of looks.
    weights["facts"] *= 3
    weights["classes"][-len(VEHICLES) :] = _DETECTOR_PRIOR * torch.eye(len(VEHICLES), len(CLASSES))
    return {name: values.requires_grad_() for name, values in weights.items()}


def _tensors(samples: Sequence[Sample]) -> dict[str, torch.Tensor]:
    batch = stacked([sample.graph for sample in samples])
    batch["classes"] = np.full(batch["present"].shape, UNKNOWN)
    for row, sample in zip(batch["classes"], samples, strict=True):
        row[: len(sample.classes)] = sample.classes
    batch["states"] = np.array([[getattr(sample, state) for state in STATES] for sample in samples], np.float32)
    return {name: torch.from_numpy(values) for name, values in batch.items()}


def _loss(reading: Reading, batch: dict[str, torch.Tensor]) -> torch.Tensor:
    published, known = batch["classes"] != UNKNOWN, ~batch["states"].isnan()
    classes = torch.where(published, batch["classes"], batch["facts"][..., -len(VEHICLES) :].argmax(dim=-1))
    trust = torch.where(published, 1.0, _DETECTOR_LABEL_WEIGHT) * batch["present"]
    objects = functional.cross_entropy(reading.class_logits.swapaxes(1, 2), classes, reduction="none")
    scene = functional.binary_cross_entropy_with_logits(reading.state_logits[known], batch["states"][known])
    return _OBJECT_SHARE * (objects * trust).sum() / trust.sum() + _SCENE_SHARE * scene


def fit_graph(samples: Sequence[Sample], variant: str, seed: int) -> Weights:
    """The weights come back in half precision, as they are stored."""
    torch.manual_seed(seed)
    random, first = np.random.default_rng(seed), samples[0].graph
    weights = _initial(VARIANTS[variant], first.looks.shape[1], first.facts.shape[1])
    batches = -(-len(samples) // _BATCH)
    optimiser = torch.optim.AdamW(weights.values(), _LEARNING_RATE, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, _EPOCHS * batches)
    for epoch in range(_EPOCHS):
        data = _tensors([one.retellings[epoch % len(one.retellings)] if one.retellings else one for one in samples])
        for rows in np.array_split(random.permutation(len(samples)), batches):
            batch = {name: values[rows] for name, values in data.items()}
            optimiser.zero_grad()
            _loss(read_graphs(weights, batch, torch, partial(functional.dropout, p=_DROPOUT)), batch).backward()
            optimiser.step()
            schedule.step()
    return {name: values.detach().numpy().astype(np.float16) for name, values in weights.items()}


def read_sample(weights: Weights, sample: Sample) -> Reading:
    return read_graphs(weights, stacked([sample.graph]))
