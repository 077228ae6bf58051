"""A timm backbone without its classifier: pooled features (n, channels) of square pictures."""

from pathlib import Path
from typing import Any

import timm
import torch

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network


def load_backbone(spec: NetworkSpec, **options: Any) -> Any:
    return timm.create_model(f"hf-hub:{spec.source}@{spec.revision}", pretrained=True, **options)


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    backbone = load_backbone(spec, num_classes=0)
    side = int(dict(spec.options)["side"])
    normalise = Normalise(backbone.pretrained_cfg["mean"], backbone.pretrained_cfg["std"])
    save_network(torch.nn.Sequential(normalise, backbone), (side, side), folder, batched=True)
    return {"channels": backbone.num_features}
