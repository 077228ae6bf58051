"""GraphSAGE, cross-attention and the two heads.

Written once, in operations that NumPy and torch share: training differentiates the very code that the service runs.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cuewatch_core.objects import VEHICLES

Array = Any
CLASSES = (*VEHICLES, "van")
STATES = ("congestion", "crash")
SAGE_LAYERS = 3
_HEADS = 8


@dataclass(frozen=True)
class Reading:
    class_logits: Array
    """(batch, n, CLASSES)"""
    state_logits: Array
    """(batch, STATES)"""
    attention: Array
    """Each node's share of the scene's description, (batch, n)."""


def read_graphs(
    weights: Mapping[str, Array],
    batch: Mapping[str, Array],
    xp: Any = np,
    dropout: Callable[[Array], Array] = lambda values: values,
) -> Reading:
    """`batch` is what `graph.stacked` gives, as arrays of the library `xp`.

    A part whose layers are not in `weights` is skipped, which is how the ablation leaves it out.
    """

    def layer(name: str, *inputs: Array) -> Array:
        return xp.concatenate(inputs, axis=-1) @ weights[name] + weights[f"{name}.bias"]

    def softmax(logits: Array) -> Array:
        powers = xp.exp(logits - xp.amax(logits, axis=-1, keepdims=True))
        return powers / powers.sum(axis=-1, keepdims=True)

    nodes = own = layer("facts", batch["facts"])
    if "looks" in weights:
        nodes = own = own + _normalised(layer("looks", dropout(batch["looks"])))
        context = _normalised(layer("context", dropout(batch["context"])))
    for name in (f"sage{depth}" for depth in range(SAGE_LAYERS)):
        if name in weights:
            nodes = nodes + dropout(layer(name, nodes, batch["links"] @ nodes).clip(min=0))
    if "query" in weights:
        query, key, value = (
            part.reshape(*part.shape[:2], _HEADS, -1).swapaxes(1, 2)
            for part in (layer("query", _normalised(nodes)), layer("key", context), layer("value", context))
        )
        gathered = softmax(query @ key.swapaxes(2, 3) / query.shape[-1] ** 0.5) @ value
        nodes = nodes + gathered.swapaxes(1, 2).reshape(nodes.shape)
    nodes = _normalised(layer("fuse", nodes, own).clip(min=0))
    salience = layer("readout", nodes)[..., 0] if "readout" in weights else 0
    attention = softmax(salience - 1e4 * (1 - batch["present"]))
    scene = [(attention[..., None] * nodes).sum(axis=1), *([context.mean(axis=1)] if "looks" in weights else [])]
    return Reading(
        layer("classes", dropout(nodes), batch["facts"][..., -len(VEHICLES) :]),
        layer("states", dropout(layer("scene", *scene).clip(min=0))),
        attention,
    )


def _normalised(values: Array) -> Array:
    centred = values - values.mean(axis=-1, keepdims=True)
    return centred / ((centred**2).mean(axis=-1, keepdims=True) + 1e-5) ** 0.5
