"""Builds, trains and saves the small convolutional networks of pose-fusion."""

import math
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np
import openvino
import torch
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.efficientnet import MBConv, MBConvConfig
from torchvision.ops import Conv2dNormActivation

# The channels after the stem, and after each block.
_DCNN_WIDTHS, _DCNN_STRIDES, _DCNN_EXPANSION = (16, 24, 48, 48, 96, 96), (2, 2, 1, 2, 1), 2
_BATCH = 64
InputsOf = Callable[[np.ndarray], torch.Tensor]


def dcnn(colours: int, classes: int) -> torch.nn.Module:
    """A stem and five inverted residual blocks with squeeze and excitation."""
    blocks = [
        MBConv(MBConvConfig(_DCNN_EXPANSION, 3, stride, before, after, 1), 0.0, torch.nn.BatchNorm2d)
        for (before, after), stride in zip(pairwise(_DCNN_WIDTHS), _DCNN_STRIDES, strict=True)
    ]
    return torch.nn.Sequential(
        Conv2dNormActivation(colours, _DCNN_WIDTHS[0], stride=2, activation_layer=torch.nn.SiLU),
        *blocks,
        Conv2dNormActivation(_DCNN_WIDTHS[-1], 2 * _DCNN_WIDTHS[-1], 1, activation_layer=torch.nn.SiLU),
        torch.nn.AdaptiveAvgPool2d(1),
        torch.nn.Conv2d(2 * _DCNN_WIDTHS[-1], classes, 1),
        torch.nn.Flatten(),
    ).to(memory_format=torch.channels_last)


def fit(
    network: torch.nn.Module,
    inputs_of: InputsOf,
    loss_of: Callable[[torch.Tensor, np.ndarray], torch.Tensor],
    rows: np.ndarray,
    *,
    epochs: int,
    rate: float,
    seed: int,
    bf16: bool = False,
) -> None:
    """`loss_of` gets the logits (n, classes) of a batch, and its rows. `bf16` holds where the processor has it."""
    bf16 = bf16 and "BF16" in openvino.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    batches = math.ceil(len(rows) / _BATCH)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs * batches)
    random = np.random.default_rng(seed)
    network.train()
    for _ in range(epochs):
        for batch in np.array_split(random.permutation(rows), batches):
            optimiser.zero_grad()
            with torch.autocast("cpu", torch.bfloat16, enabled=bf16):
                logits = network(inputs_of(batch))
            loss_of(logits.float(), batch).backward()
            optimiser.step()
            schedule.step()
    network.eval()


def outputs(network: torch.nn.Module, inputs_of: InputsOf, rows: np.ndarray) -> np.ndarray:
    with torch.no_grad():
        batches = np.array_split(rows, math.ceil(len(rows) / _BATCH))
        return np.concatenate([network(inputs_of(batch)).flatten(1).numpy() for batch in batches])


@torch.no_grad()
def run(network: torch.nn.Module, inputs: np.ndarray) -> list[np.ndarray]:
    """Stands in for the network's export, so that a service's code can judge weights that are not installed."""
    return [network(torch.from_numpy(inputs)).numpy()]


def layer_arrays(network: torch.nn.Module) -> dict[str, np.ndarray]:
    """Every convolution in order, with its batch normalisation folded in."""
    parts = [part for part in network.modules() if isinstance(part, torch.nn.Conv2d | torch.nn.BatchNorm2d)]
    layers = [
        fuse_conv_bn_eval(part, following) if isinstance(following, torch.nn.BatchNorm2d) else part
        for part, following in pairwise([*parts, None])
        if isinstance(part, torch.nn.Conv2d)
    ]
    kernels = {f"kernel{n}": layer.weight.detach().half().numpy() for n, layer in enumerate(layers)}
    return kernels | {f"bias{n}": layer.bias.detach().numpy() for n, layer in enumerate(layers)}


def with_layers(network: torch.nn.Module, path: Path) -> torch.nn.Module:
    """Puts a file of `layer_arrays` into a new network, whose batch normalisation then does nothing."""
    with np.load(path) as arrays:
        for n, part in enumerate(part for part in network.modules() if isinstance(part, torch.nn.Conv2d)):
            part.weight.data = torch.tensor(arrays[f"kernel{n}"].reshape(part.weight.shape)).float()
            part.bias = torch.nn.Parameter(torch.tensor(arrays[f"bias{n}"].reshape(part.out_channels)).float())
    for part in network.modules():
        if isinstance(part, torch.nn.BatchNorm2d):
            part.reset_parameters()
            part.running_var.fill_(1 - part.eps)
    return network.eval()
