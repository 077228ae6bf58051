"""Ultralytics YOLO weights, with the same outputs as a transformers detector."""

from pathlib import Path
from typing import Any

import torch

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network
from cuewatch_training.ultralytics_extra import import_ultralytics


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
    ultralytics = import_ultralytics(f"{spec.source}: reading Ultralytics weights")
    yolo = ultralytics.YOLO(spec.source)
    if yolo.task != "detect":
        raise ModelError(f"{spec.source}: these weights are for '{yolo.task}', not for detection")
    model = yolo.model.float().eval()
    head = model.model[-1]
    if not isinstance(head, ultralytics.nn.modules.Detect):
        raise ModelError(f"{spec.source}: only YOLO weights can be read, and these have a {type(head).__name__} head")
    options, stride = dict(spec.options), int(model.stride.max())
    size_wh = int(options["width"]), int(options["height"])
    if any(side % stride for side in size_wh):
        raise ModelError(f"detector.input_wh: {spec.source} needs sides that are multiples of {stride}")
    # An end-to-end head gives finished boxes; we want every class's score, and suppress duplicates ourselves.
    if head.cv2 is None:
        # Fusing such a head leaves only its one-to-one branch.
        head.cv2, head.cv3 = head.one2one_cv2, head.one2one_cv3
    model.end2end = False
    save_network(_Detector(model, size_wh), size_wh, folder, int8="int8" in options)
    return {"labels": [yolo.names[index] for index in sorted(yolo.names)], "min_score": 0.4}
