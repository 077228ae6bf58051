"""OWL-ViT's text half: token ids (1, length) to a query of length one. Its metadata holds the tokenizer."""

from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import save_onnx, to_onnx
from cuewatch_training.export.owlvit_picture import load_owlvit


class _Query(torch.nn.Module):
    def __init__(self, clip: Any) -> None:
        super().__init__()
        self.text_model = clip.text_model
        self.projection = clip.text_projection

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        # Attention looks only backwards, so the padding needs no mask.
        return torch.nn.functional.normalize(self.projection(self.text_model(input_ids=ids)[1]), dim=-1)


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    model = load_owlvit(spec)
    length = model.config.text_config.max_position_embeddings
    tokenizer = transformers.AutoTokenizer.from_pretrained(spec.source, revision=spec.revision).backend_tokenizer
    tokenizer.enable_truncation(length)
    tokenizer.enable_padding(length=length, pad_id=0)
    example = torch.tensor([tokenizer.encode("a ladder").ids])
    save_onnx(to_onnx(_Query(model.owlvit), example), folder)
    return {"tokenizer": tokenizer.to_str()}
