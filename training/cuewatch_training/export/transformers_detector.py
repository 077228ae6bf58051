"""Any transformers detection model, as class scores (1, boxes, classes) and corners (1, boxes, 4) in fractions."""

import os
from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network


class Detector(torch.nn.Module):
    def __init__(self, model: Any, normalise: torch.nn.Module) -> None:
        super().__init__()
        self.model = model
        self.normalise = normalise

    def logits_and_boxes(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        output = self.model(pixel_values=self.normalise(pictures))
        return output.logits, output.pred_boxes

    def has_background(self, logits: torch.Tensor) -> bool:
        """DETR and YOLOS have a last "no object" class and a softmax; later models score each class alone."""
        return bool(logits.shape[-1] == self.model.config.num_labels + 1)

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, boxes = self.logits_and_boxes(pictures)
        scores = logits.softmax(-1)[..., :-1] if self.has_background(logits) else logits.sigmoid()
        centres, halves = boxes[..., :2], boxes[..., 2:] / 2
        return scores, torch.cat([centres - halves, centres + halves], dim=-1)

    @torch.no_grad()
    def metadata(self, example: torch.Tensor) -> dict[str, Any]:
        config = self.model.config
        return {
            "labels": [config.id2label.get(index, "") for index in range(config.num_labels)],
            # A softmax detector is sure of nearly everything that it finds.
            "min_score": 0.92 if self.has_background(self.logits_and_boxes(example)[0]) else 0.45,
        }


def _thaw_batch_norms(model: torch.nn.Module) -> None:
    """The frozen kind is ten operations, which take long to export. Torch's own merges into its convolution."""
    for name, frozen in list(model.named_modules()):
        if type(frozen).__name__.endswith("FrozenBatchNorm2d"):
            plain = torch.nn.BatchNorm2d(len(frozen.weight))
            plain.load_state_dict(frozen.state_dict())
            model.set_submodule(name, plain)


def load_detector(spec: NetworkSpec) -> Detector:
    # Its checks of tensors' values have no form in ONNX.
    os.environ["TRANSFORMERS_DISABLE_TORCH_CHECK"] = "1"
    transformers.logging.set_verbosity_error()
    model = transformers.AutoModelForObjectDetection.from_pretrained(
        spec.source, revision=spec.revision, attn_implementation="eager"
    )
    _thaw_batch_norms(model)
    processor = transformers.AutoImageProcessor.from_pretrained(spec.source, revision=spec.revision)
    statistics = (processor.image_mean, processor.image_std) if processor.do_normalize else ((0.0,) * 3, (1.0,) * 3)
    return Detector(model, Normalise(*statistics)).eval()


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    detector, options = load_detector(spec), dict(spec.options)
    width, height = int(options["width"]), int(options["height"])
    save_network(detector, (width, height), folder, int8="int8" in options)
    return detector.metadata(torch.zeros(1, height, width, 3, dtype=torch.uint8))
