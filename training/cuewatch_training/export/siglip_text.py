"""SigLIP's text half: token ids (1, 64) to a unit vector (1, 768). Its metadata holds the tokenizer."""

import base64
from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import save_onnx, to_onnx


class _ByteEmbedding(torch.nn.Module):
    """The vocabulary is two thirds of the model. Bytes stay bytes in memory, where 16-bit floats are widened."""

    def __init__(self, table: torch.Tensor) -> None:
        super().__init__()
        steps = torch.linalg.vector_norm(table, torch.inf, dim=1, keepdim=True).clamp(min=1e-9) / 127
        self.register_buffer("steps", steps)
        self.register_buffer("rows", torch.cat([part.round().char() for part in table.div_(steps).split(8192)]))

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        lookup = torch.nn.functional.embedding
        return lookup(ids, self.rows).float() * lookup(ids, self.steps)


class _TextEmbedding(torch.nn.Module):
    def __init__(self, model: Any) -> None:
        super().__init__()
        self.model = model

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.normalize(self.model(input_ids=ids).pooler_output, dim=1)


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    transformers.logging.set_verbosity_error()
    model = transformers.SiglipTextModel.from_pretrained(
        spec.source, revision=spec.revision, attn_implementation="eager"
    )
    model.set_input_embeddings(_ByteEmbedding(model.get_input_embeddings().weight.detach()))
    length = model.config.max_position_embeddings
    exported = to_onnx(_TextEmbedding(model), torch.zeros((1, length), dtype=torch.int64))
    save_onnx(exported, folder)
    # The same vocabulary as in tokenizer.json, which takes a second to read.
    tokenizer = Path(transformers.utils.cached_file(spec.source, "tokenizer.model", revision=spec.revision))
    return {"tokenizer": base64.b64encode(tokenizer.read_bytes()).decode(), "tokens": length}
