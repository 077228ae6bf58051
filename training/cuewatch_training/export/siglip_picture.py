"""SigLIP's picture half: one square picture to a unit vector (1, 768)."""

from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network
from cuewatch_training.export.int8_linear import quantise_linears


class _Embedding(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model
        self.normalise = Normalise((0.5,) * 3, (0.5,) * 3)

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(self.model(pixel_values=self.normalise(pictures)).pooler_output, dim=1)


def load(spec: NetworkSpec) -> _Embedding:
    transformers.logging.set_verbosity_error()
    model = transformers.SiglipVisionModel.from_pretrained(
        spec.source, revision=spec.revision, attn_implementation="eager"
    )
    return _Embedding(model).eval()


def export(spec: NetworkSpec, folder: Path) -> None:
    embedding = load(spec)
    quantise_linears(embedding, spec.source)
    save_network(embedding, (embedding.model.config.image_size,) * 2, folder)
