"""A timm EfficientNet up to its last block, which we fine-tune: activations (n, height, width, channels)."""

from pathlib import Path

import torch
from torchvision.ops import Permute

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network
from cuewatch_training.export.timm_features import load_backbone


def export(spec: NetworkSpec, folder: Path) -> None:
    whole, side = load_backbone(spec), int(dict(spec.options)["side"])
    trunk = torch.nn.Sequential(Normalise(), whole.conv_stem, whole.bn1, whole.blocks[:-1], Permute([0, 2, 3, 1]))
    save_network(trunk, (side, side), folder, batched=True)
