"""What all exporters share: uint8 pictures in, and an OpenVINO file out."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import openvino
import torch

from cuewatch_core.networks.store import MODEL_FILE

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


class Normalise(torch.nn.Module):
    """uint8 RGB (n, height, width, 3) to float (n, 3, height, width). Inside the network it costs next to nothing."""

    def __init__(self, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return (pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std


def save_network(module: torch.nn.Module, size_wh: tuple[int, int], folder: Path, *, batched: bool = False) -> None:
    """Trace a module that takes uint8 pictures of one size: one at a time, or any number if `batched`."""
    shape = [size_wh[1], size_wh[0], 3]
    example = torch.zeros([2 if batched else 1, *shape], dtype=torch.uint8)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        traced = torch.jit.trace(module.eval(), example, check_trace=False)
        signature = [(openvino.PartialShape([-1 if batched else 1, *shape]), openvino.Type.u8)]
        model = openvino.convert_model(traced, example_input=example, input=signature)
    openvino.save_model(model, folder / MODEL_FILE)
