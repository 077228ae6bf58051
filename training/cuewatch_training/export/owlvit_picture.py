"""OWL-ViT's picture half. A box's logit for a prompt is its key times the prompt's query, plus its offset."""

from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network


class _Boxes(torch.nn.Module):
    def __init__(self, model: Any, normalise: Normalise) -> None:
        super().__init__()
        self.model = model
        self.normalise = normalise

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        grid = self.model.image_embedder(self.normalise(pictures))[0]
        features, head = grid.flatten(1, 2), self.model.class_head
        scales = head.elu(head.logit_scale(features)) + 1
        keys = torch.nn.functional.normalize(head.dense0(features), dim=-1) * scales
        centres, sizes = self.model.box_predictor(features, grid).split(2, dim=-1)
        return keys, head.logit_shift(features) * scales, torch.cat([centres - sizes / 2, centres + sizes / 2], dim=-1)


def load_owlvit(spec: NetworkSpec) -> Any:
    transformers.logging.set_verbosity_error()
    return transformers.OwlViTForObjectDetection.from_pretrained(
        spec.source, revision=spec.revision, attn_implementation="eager"
    )


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    model = load_owlvit(spec)
    processor = transformers.AutoImageProcessor.from_pretrained(spec.source, revision=spec.revision)
    side = model.config.vision_config.image_size
    save_network(_Boxes(model, Normalise(processor.image_mean, processor.image_std)), (side, side), folder)
    return {"side": side}
