"""Ultralytics YOLO weights, with the same outputs as a transformers detector."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network


class _Detector(torch.nn.Module):
    def __init__(self, model: torch.nn.Module, size_wh: tuple[int, int]) -> None:
        super().__init__()
        self.model = model
        self.normalise = Normalise((0.0,) * 3, (1.0,) * 3)
        self.register_buffer("size_wh", torch.tensor(size_wh, dtype=torch.float32))

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        rows = self.model(self.normalise(pictures))[0].transpose(1, 2)
        centres, halves = rows[..., :2] / self.size_wh, rows[..., 2:4] / self.size_wh / 2
        return rows[..., 4:], torch.cat([centres - halves, centres + halves], dim=-1)


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    if find_spec("ultralytics") is None:
        raise ModelError(f"{spec.source}: Ultralytics weights need Cuewatch's `ultralytics` extra, which is AGPL")
    from ultralytics import YOLO

    yolo = YOLO(spec.source)
    if yolo.task != "detect":
        raise ModelError(f"{spec.source}: these weights are for '{yolo.task}', not for detection")
    model = yolo.model.float().eval()
    # The end-to-end head gives finished boxes; we want every class's score, and suppress duplicates ourselves.
    model.end2end = False
    options = dict(spec.options)
    size_wh = int(options["width"]), int(options["height"])
    detector = _Detector(model, size_wh)
    save_network(detector, size_wh, folder)
    return {"labels": [yolo.names[index] for index in sorted(yolo.names)], "min_score": 0.4}
