"""Runs a transformer's linear layers in INT8, on ranges that `cuewatch eval int8` measured on real footage.

A few channels of these networks are up to a thousand times larger than the rest, so each channel gets a scale of its
own, which the weights then undo (SmoothQuant). Ranges from made-up pictures give several times the error.
"""

import numpy as np
import torch

from cuewatch_core.networks.int8 import RANGES_FILE
from cuewatch_core.networks.store import SHIPPED_WEIGHTS
from cuewatch_core.networks.weights import read_arrays

_LEVELS = 255
# How much of the difference between channels moves into the weights.
_SMOOTHING = 0.8
# A channel that was quiet on the measured pictures may speak on others.
_LEAST_SPAN, _LEAST_WEIGHT = 0.5, 0.01
# GELU and ReLU give nothing below this.
_ACTIVATION_FLOOR = -0.18


class Int8Linear(torch.nn.Module):
    @torch.no_grad()
    def __init__(self, exact: torch.nn.Linear, ranges: np.ndarray) -> None:
        """`ranges` (3, channels) are the lowest, highest and mean input."""
        super().__init__()
        low, high, mean = torch.tensor(ranges, dtype=torch.float32)
        span = (high - low).clamp(min=_LEAST_SPAN * (high - low).median())
        step = span**_SMOOTHING / exact.weight.abs().amax(dim=0).clamp(min=_LEAST_WEIGHT) ** (1 - _SMOOTHING)
        step *= (span / step).max() / _LEVELS
        lowest = low.min() if low.min() > _ACTIVATION_FLOOR else (low + high - _LEVELS * step) / 2
        # Most values after an activation are 0, which must then be a level.
        zero = (lowest / step).floor() * step
        scale = (exact.weight * step).abs().amax(dim=1).clamp(min=1e-12) / 127
        levels = (exact.weight * step / scale[:, None]).round()
        # Exact at the mean input, which cancels most of the weights' rounding.
        bias = exact(mean) - scale * (levels @ ((mean - zero) / step))
        buffers = {"gain": 1 / step, "shift": -zero / step, "scale": scale.view(-1, 1, 1, 1), "bias": bias}
        for name, values in (buffers | {"levels": levels.to(torch.int8)[..., None, None]}).items():
            self.register_buffer(name, values)

    def forward(self, values: torch.Tensor) -> torch.Tensor:
        """(n, tokens, channels)"""
        levels = torch.fake_quantize_per_tensor_affine(values * self.gain + self.shift, 1.0, 0, 0, _LEVELS)
        # As a convolution, because without VNNI only those have quick INT8 kernels.
        weights = self.levels.float() * self.scale
        return torch.conv2d(levels[:, None].permute(0, 3, 1, 2), weights, self.bias).permute(0, 2, 3, 1)[:, 0]


def quantise_linears(model: torch.nn.Module, source: str) -> None:
    """Those that the shipped ranges name as SOURCE:LAYER. The others lose too much in INT8."""
    for key, measured in read_arrays(SHIPPED_WEIGHTS / RANGES_FILE).items():
        if (name := key.removeprefix(f"{source}:")) != key:
            model.set_submodule(name, Int8Linear(model.get_submodule(name), measured))
