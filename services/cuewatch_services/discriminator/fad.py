"""FAD, the transformer that fuses cues, built so that more evidence can never lower its score.

Every matrix is non-negative and every activation rises. Attention is a sigmoid of non-negative queries and keys, since
under a softmax one cue's rise takes weight from the others; for the same reason nothing is normalised.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

LAYERS, HEADS, WIDTH = 4, 8, 32
HEAD_WIDTHS = (128, 64)
_GATE_SLOPE = 1.5
_LEAK = 0.3


def fad_logits(weights: Mapping[str, Any], tokens: np.ndarray, array: Callable[..., Any], tanh: Any) -> Any:
    """Logits (n,) for tokens (n, cue names, 2). `array` and `tanh` are NumPy's, or torch's while training."""

    def dense(name: str, inputs: Any) -> Any:
        return inputs @ weights[f"{name}.matrix"] + weights[f"{name}.bias"]

    def rising(inputs: Any) -> Any:
        return 0.5 + 0.5 * tanh(inputs)

    # A silent cue has a gate of 0, so leaving it out changes nothing and saves the time. Position 0 is CLS.
    rows = np.flatnonzero(tokens.any(axis=(0, 2)))
    positions, count = np.concatenate([[0], rows + 1]), len(tokens)
    padded = array(np.concatenate([np.zeros((count, 1, 2)), tokens[:, rows]], axis=1).astype(np.float32))
    # Each head hears each cue at a volume of its own, as keys that can only rise are poor at telling cues apart.
    gates = (tanh(_GATE_SLOPE * padded[:, None, :, 0]) * weights["volume.matrix"][:, positions])[..., None]
    state = dense("token", padded) + weights["type"][positions] + weights["position"][positions]
    state = state.reshape(-1, WIDTH)
    for layer in range(LAYERS):
        projected = rising(dense(f"{layer}.qkv", state)).reshape(count, len(positions), 3 * HEADS, -1).swapaxes(1, 2)
        queries, keys, values = (projected[:, part * HEADS : (part + 1) * HEADS] for part in range(3))
        attention = rising(queries @ keys.swapaxes(2, 3) + weights[f"{layer}.attention"])
        state = state + dense(f"{layer}.out", (attention @ (values * gates)).swapaxes(1, 2).reshape(-1, WIDTH))
        state = state + dense(f"{layer}.down", tanh(dense(f"{layer}.up", state)))
    fused = state[:: len(positions)]
    for layer in range(len(HEAD_WIDTHS)):
        # Units with only positive weights move together, so plain ReLUs would all die at once.
        fused = dense(f"head{layer}", fused)
        fused = _LEAK * fused + (1 - _LEAK) * fused.clip(min=0)
    return dense("score", fused)[:, 0]


def fad(weights: Mapping[str, np.ndarray], tokens: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(fad_logits(weights, tokens, np.asarray, np.tanh).astype(float) / 2)
