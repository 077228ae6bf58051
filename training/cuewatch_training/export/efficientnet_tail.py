"""The part of EfficientNet-B0 that posture fine-tunes: the trunk's activations (n, 4, 4, 192) to logits (n, 1)."""

from pathlib import Path
from typing import Any

import timm
import torch
from torchvision.ops import Permute

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_core.networks.weights import read_once
from cuewatch_training.convolutional import with_layers
from cuewatch_training.export.conversion import save_trained


def tail_of(whole: Any) -> torch.nn.Sequential:
    """Its last two parts turn pooled features into logits."""
    top = Permute([0, 3, 1, 2]), whole.blocks[-1], whole.conv_head, whole.bn2, torch.nn.AdaptiveAvgPool2d(1)
    return torch.nn.Sequential(*top, torch.nn.Conv2d(whole.num_features, 1, 1), torch.nn.Flatten()).eval()


@read_once
def load_tail(path: Path) -> torch.nn.Module:
    return with_layers(tail_of(timm.create_model("efficientnet_b0")), path)


def export(spec: NetworkSpec, folder: Path) -> None:
    save_trained(load_tail(Path(spec.weights_path)), folder, torch.zeros(2, 4, 4, 192))
