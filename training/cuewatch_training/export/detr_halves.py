"""DETR in two halves, so that the convolutions need only run where the picture has changed.

The trunk takes a picture of any size to features (1, rows, columns, 256), one for each 32 pixels. The head takes those
of a whole picture to what `transformers_detector` gives.
"""

from pathlib import Path
from typing import Any

import torch

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import picture_onnx, save_onnx, take_any_size, to_onnx
from cuewatch_training.export.transformers_detector import Detector, load_detector


class _Trunk(torch.nn.Module):
    def __init__(self, whole: Detector) -> None:
        super().__init__()
        self.normalise, self.resnet = whole.normalise, whole.model.model.backbone.model
        self.projection = whole.model.model.input_projection

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return self.projection(self.resnet(self.normalise(pictures))[-1]).permute(0, 2, 3, 1).half()


class _Given(torch.nn.Module):
    """Stands in for the backbone, when its features are the input."""

    def forward(self, features: torch.Tensor, mask: torch.Tensor) -> list[tuple[torch.Tensor, torch.Tensor]]:
        return [(features, mask.bool())]


class _ChannelsFirst(torch.nn.Module):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return features.float().permute(0, 3, 1, 2)


def _halves(spec: NetworkSpec) -> tuple[_Trunk, Detector]:
    head = load_detector(spec)
    trunk = _Trunk(head).eval()
    head.normalise = _ChannelsFirst()
    head.model.model.backbone, head.model.model.input_projection = _Given(), torch.nn.Identity()
    return trunk, head


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any] | None:
    options, (trunk, head) = dict(spec.options), _halves(spec)
    width, height = int(options["width"]), int(options["height"])
    if options["half"] == "trunk":
        model = picture_onnx(trunk, (width, height), batched=False, int8="int8" in options)
        take_any_size(model, ("height", "width"), ("rows", "columns"))
        save_onnx(model, folder)
        return None
    with torch.no_grad():
        features = trunk(torch.zeros([1, height, width, 3], dtype=torch.uint8))
    # In INT8 it would save a twelfth of a detection, and break more tracks.
    save_onnx(to_onnx(head, features), folder)
    return head.metadata(features)
