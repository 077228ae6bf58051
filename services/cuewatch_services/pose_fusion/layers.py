"""The few convolutional layers that we train ourselves, in NumPy, so that new weights need no export."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit

from cuewatch_core.networks.weights import read_once

Layer = tuple[np.ndarray, np.ndarray]
"""Weights (out, in, height, width) with batch normalisation folded in, and biases."""
DCNN_STRIDES = (2, 2, 1, 2, 1)
_LAYERS_PER_BLOCK = 5


def layers_in(arrays: Mapping[str, np.ndarray]) -> list[Layer]:
    count = sum(name.startswith("kernel") for name in arrays)
    return [(arrays[f"kernel{n}"].astype(np.float32), arrays[f"bias{n}"].astype(np.float32)) for n in range(count)]


@read_once
def load_layers(path: Path) -> list[Layer]:
    with np.load(path) as arrays:
        return layers_in(arrays)


def silu(values: np.ndarray) -> np.ndarray:
    return values * expit(values)


def pointwise(maps: np.ndarray, layer: Layer) -> np.ndarray:
    """Channels are last throughout."""
    kernel, bias = layer
    return (maps.reshape(-1, maps.shape[-1]) @ kernel[:, :, 0, 0].T + bias).reshape(*maps.shape[:-1], -1)


def windows(maps: np.ndarray, side: int, stride: int) -> np.ndarray:
    """(n, height, width, channels, side, side) around every `stride`th place."""
    padded = np.pad(maps, [(0, 0), (side // 2,) * 2, (side // 2,) * 2, (0, 0)])
    return sliding_window_view(padded, (side, side), axis=(1, 2))[:, ::stride, ::stride]


def convolve(maps: np.ndarray, layer: Layer, stride: int = 1) -> np.ndarray:
    kernel, bias = layer
    return np.tensordot(windows(maps, kernel.shape[-1], stride), kernel, ([3, 4, 5], [1, 2, 3])) + bias


def inverted_residual(maps: np.ndarray, layers: Sequence[Layer], stride: int = 1) -> np.ndarray:
    """Expand, filter each channel, weigh the channels by squeeze and excitation, and project."""
    expand, (kernel, bias), squeeze, excite, project = layers
    around = windows(silu(pointwise(maps, expand)), kernel.shape[-1], stride)
    wide = silu(sum((around[..., y, x] * kernel[:, 0, y, x] for y, x in np.ndindex(kernel.shape[2:])), bias))
    gates = expit(pointwise(silu(pointwise(wide.mean(axis=(1, 2), keepdims=True), squeeze)), excite))
    result = pointwise(wide * gates, project)
    return result + maps if result.shape == maps.shape else result


def classify(maps: np.ndarray, widen: Layer, decide: Layer) -> np.ndarray:
    """Logits (n, classes)."""
    return pointwise(silu(pointwise(maps, widen)).mean(axis=(1, 2)), decide)


def dcnn_logits(layers: Sequence[Layer], pictures: np.ndarray) -> np.ndarray:
    """A whole DCNN: its stem, five blocks and classifier."""
    stem, *blocks, widen, decide = layers
    maps = silu(convolve(pictures, stem, stride=2))
    for first, stride in zip(range(0, len(blocks), _LAYERS_PER_BLOCK), DCNN_STRIDES, strict=True):
        maps = inverted_residual(maps, blocks[first : first + _LAYERS_PER_BLOCK], stride)
    return classify(maps, widen, decide)


def resnet_logits(layers: Sequence[Layer], pictures: np.ndarray) -> np.ndarray:
    """A ResNet of basic blocks. One that widens the maps also halves them, and has a third layer for its shortcut."""
    stem, *blocks, decide = layers
    maps = windows(convolve(pictures, stem, stride=2).clip(0), 3, 2).max(axis=(4, 5))
    remaining = iter(blocks)
    for first in remaining:
        stride = 1 if len(first[1]) == maps.shape[-1] else 2
        branch = convolve(convolve(maps, first, stride).clip(0), next(remaining))
        maps = (branch + (maps if stride == 1 else convolve(maps, next(remaining), stride))).clip(0)
    return pointwise(maps.mean(axis=(1, 2)), decide)
