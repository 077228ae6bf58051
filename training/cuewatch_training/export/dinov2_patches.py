"""DINOv2's patch tokens (1, rows, columns, channels) for one square picture, in half precision."""

from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network
from cuewatch_training.export.int8_linear import quantise_linears


class _Patches(torch.nn.Module):
    def __init__(self, model: Any, side: int) -> None:
        super().__init__()
        self.model = model
        self.normalise = Normalise()
        self.grid = side // model.config.patch_size

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        tokens = self.model(pixel_values=self.normalise(pictures)).last_hidden_state[:, 1:]
        return tokens.reshape(1, self.grid, self.grid, -1).half()


def load(spec: NetworkSpec) -> _Patches:
    transformers.logging.set_verbosity_error()
    model = transformers.Dinov2Model.from_pretrained(spec.source, revision=spec.revision, attn_implementation="eager")
    return _Patches(model, int(dict(spec.options)["side"])).eval()


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    patches, side = load(spec), int(dict(spec.options)["side"])
    quantise_linears(patches, spec.source)
    save_network(patches, (side, side), folder)
    return {"channels": patches.model.config.hidden_size}
