"""A timm EfficientNet for square pictures of any size: pooled features, and the activations before its last block."""

from pathlib import Path
from typing import Any

import torch

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_onnx, take_any_size, to_onnx
from cuewatch_training.export.timm_features import load_backbone


class Tapped(torch.nn.Module):
    def __init__(self, whole: Any) -> None:
        super().__init__()
        self.trunk = torch.nn.Sequential(Normalise(), whole.conv_stem, whole.bn1, whole.blocks[:-1])
        self.top = torch.nn.Sequential(whole.blocks[-1], whole.conv_head, whole.bn2)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """(n, channels) and (n, side / 32, side / 32, channels)."""
        activations = self.trunk(pictures)
        return self.top(activations).mean(dim=(2, 3)), activations.permute(0, 2, 3, 1)


def export(spec: NetworkSpec, folder: Path) -> None:
    model = to_onnx(Tapped(load_backbone(spec)), torch.zeros([2, 160, 160, 3], dtype=torch.uint8))
    take_any_size(model, ("side", "side"), ("cells", "cells"))
    save_onnx(model, folder)
