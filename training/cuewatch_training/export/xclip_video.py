"""X-CLIP: eight square pictures, one above the other, to a unit vector (1, 512) and its likeness to captions."""

from pathlib import Path
from typing import Any

import torch
import transformers

from cuewatch_core.networks.store import NetworkSpec
from cuewatch_training.export.conversion import Normalise, save_network

# Where Kinetics-400, which it learned from, has a name for the action, that name is used.
_VIOLENT = (
    "punching person (boxing)", "wrestling", "slapping", "headbutting", "drop kicking", "side kick", "people fighting",
    "a street fight", "pushing and shoving a person", "sword fighting",
)  # fmt: skip
_ORDINARY = (
    "people walking", "hugging", "shaking hands", "waiting in line", "jogging", "people talking", "driving car",
    "dancing", "riding a bike", "shopping", "a crowd", "sitting", "cleaning floor", "opening door",
    "extinguishing fire",
)  # fmt: skip
_LOGIT_SCALE = 100.0


class _VideoTower(torch.nn.Module):
    def __init__(self, model: Any, side: int, captions: torch.Tensor) -> None:
        super().__init__()
        self.vision, self.projection, self.integration = model.vision_model, model.visual_projection, model.mit
        self.normalise = Normalise()
        self.side = side
        self.register_buffer("captions", _LOGIT_SCALE * torch.nn.functional.normalize(captions, dim=1).T)

    def forward(self, strip: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pictures = self.normalise(strip.reshape(-1, self.side, self.side, 3))
        each = self.projection(self.vision(pictures, interpolate_pos_encoding=False).pooler_output)
        whole = self.integration(each[None]).pooler_output
        meaning = whole / (whole * whole).sum(dim=1, keepdim=True).sqrt()
        return meaning, meaning @ self.captions


def export(spec: NetworkSpec, folder: Path) -> dict[str, Any]:
    transformers.logging.set_verbosity_error()
    model = transformers.XCLIPModel.from_pretrained(spec.source, revision=spec.revision, attn_implementation="eager")
    tokenizer = transformers.AutoTokenizer.from_pretrained(spec.source, revision=spec.revision)
    with torch.no_grad():
        words = tokenizer([*_VIOLENT, *_ORDINARY], padding=True, return_tensors="pt")
        captions = model.get_text_features(**words).pooler_output
    side, embeddings = int(dict(spec.options)["side"]), model.vision_model.embeddings
    # It was trained at one size. For another, its table of places is resampled once, here.
    tokens = 1 + (side // embeddings.patch_size) ** 2
    places = embeddings.interpolate_pos_encoding(torch.zeros(1, tokens, embeddings.embed_dim), side, side)
    embeddings.position_embedding = torch.nn.Embedding.from_pretrained(places[0].detach())
    embeddings.position_ids, embeddings.image_size = torch.arange(tokens)[None], side
    strip_wh = side, side * model.config.vision_config.num_frames
    save_network(_VideoTower(model, side, captions), strip_wh, folder)
    return {"violent_captions": len(_VIOLENT)}
