"""FAD, the transformer that fuses cues, built so that more evidence can never lower its score.

Every matrix is non-negative and every activation rises. Attention is a sigmoid of non-negative queries and keys, since
under a softmax one cue's rise takes weight from the others; for the same reason nothing is normalised.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from scipy.special import logit

from cuewatch_core.networks.store import Network
from cuewatch_services.discriminator.noisy_or import noisy_or

LAYERS, HEADS, WIDTH = 4, 8, 32
HEAD_WIDTHS = (128, 64)
_GATE_SLOPE = 1.5
_LEAK = 0.3


def fad_logits(
    weights: Mapping[str, Any], tokens: np.ndarray, array: Callable[..., Any], tanh: Any, network: Network | None = None
) -> Any:
    """Logits (n,) for tokens (n, cue names, 2). `array` and `tanh` are NumPy's, or torch's while training.

    A `network` is `transformer_logits` as exported, which takes every position.
    """
    # A silent cue has a gate of 0, so leaving it out changes nothing and saves the time. Position 0 is CLS.
    # Cues that came after its training have no position, and count through the noisy-OR alone.
    known = tokens[:, : len(weights["position"]) - 1]
    rows = np.arange(known.shape[1]) if network else np.flatnonzero(known.any(axis=(0, 2)))
    padded = array(np.concatenate([np.zeros((len(tokens), 1, 2)), tokens[:, rows]], axis=1).astype(np.float32))
    positions = np.concatenate([[0], rows + 1])
    logits = network(padded)[0] if network else transformer_logits(weights, padded, positions, tanh)
    # There is little footage to learn from, so the transformer starts from what the noisy-OR knows already.
    return logits[:, 0] + weights["skip.matrix"] * array(logit(noisy_or(tokens)).astype(np.float32))


def transformer_logits(weights: Mapping[str, Any], padded: Any, positions: np.ndarray, tanh: Any) -> Any:
    """Logits (n, 1) for tokens (n, positions, 2). It is traced for Triton, so no step may depend on n or on a value."""

    def dense(name: str, inputs: Any) -> Any:
        return inputs @ weights[f"{name}.matrix"] + weights[f"{name}.bias"]

    def rising(inputs: Any) -> Any:
        return 0.5 + 0.5 * tanh(inputs)

    # Each head hears each cue at a volume of its own, as keys that can only rise are poor at telling cues apart.
    gates = (tanh(_GATE_SLOPE * padded[:, None, :, 0]) * weights["volume.matrix"][:, positions])[..., None]
    state = dense("token", padded) + weights["type"][positions] + weights["position"][positions]
    state = state.reshape(-1, WIDTH)
    for layer in range(LAYERS):
        projected = rising(dense(f"{layer}.qkv", state)).reshape(-1, len(positions), 3 * HEADS, WIDTH // HEADS)
        projected = projected.swapaxes(1, 2)
        queries, keys, values = (projected[:, part * HEADS : (part + 1) * HEADS] for part in range(3))
        attention = rising(queries @ keys.swapaxes(2, 3) + weights[f"{layer}.attention"])
        state = state + dense(f"{layer}.out", (attention @ (values * gates)).swapaxes(1, 2).reshape(-1, WIDTH))
        state = state + dense(f"{layer}.down", tanh(dense(f"{layer}.up", state)))
    fused = state[:: len(positions)]
    for layer in range(len(HEAD_WIDTHS)):
        # Units with only positive weights move together, so plain ReLUs would all die at once.
        fused = dense(f"head{layer}", fused)
        fused = _LEAK * fused + (1 - _LEAK) * fused.clip(min=0)
    return dense("score", fused)


def fad(weights: Mapping[str, np.ndarray], tokens: np.ndarray, network: Network | None = None) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(fad_logits(weights, tokens, np.asarray, np.tanh, network).astype(float) / 2)
