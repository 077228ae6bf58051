"""The fusion transformer, traced from the code that NumPy runs: padded tokens (n, positions, 2) to logits (n, 1)."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx_ir as ir
import torch

from cuewatch_core.networks.store import MODEL_FILE, SHIPPED_WEIGHTS, NetworkSpec
from cuewatch_services.discriminator.fad import transformer_logits
from cuewatch_training.export.conversion import to_onnx


class _Transformer(torch.nn.Module):
    def __init__(self, path: Path) -> None:
        super().__init__()
        with np.load(path) as arrays:
            self.weights = {name: torch.from_numpy(arrays[name]).float() for name in arrays}
        self.positions = np.arange(len(self.weights["position"]))

    def forward(self, padded: torch.Tensor) -> torch.Tensor:
        return transformer_logits(self.weights, padded, self.positions, torch.tanh)


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    """`source` is the name of shipped weights, or the full path of others."""
    transformer = _Transformer(SHIPPED_WEIGHTS / spec.source)
    example = torch.zeros(2, len(transformer.positions), 2)
    ir.save(to_onnx(transformer, example), folder / MODEL_FILE)
    return {}
