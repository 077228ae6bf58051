"""FAD as it ships, which cannot fall when a token rises, and as the paper has it."""

import numpy as np
import torch
from torch import nn

from cuewatch_core.cue_kinds import BUILT_IN
from cuewatch_services.discriminator.fad import HEAD_WIDTHS, HEADS, LAYERS, WIDTH, fad_logits

_POSITIONS = len(BUILT_IN) + 1
# Logarithms need far larger steps than biases and embeddings can bear.
_SLOWER = 5.0


def _position_codes() -> torch.Tensor:
    angles = torch.arange(_POSITIONS)[:, None] / 10_000 ** (torch.arange(0, WIDTH, 2) / WIDTH)
    return torch.cat([angles.sin(), angles.cos()], dim=1)


class MonotoneFad(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = {"token": (2, WIDTH), "head0": (WIDTH, HEAD_WIDTHS[0]), "head1": HEAD_WIDTHS}
        shapes["score"] = (HEAD_WIDTHS[1], 1)
        start = {"type": 2.5 * torch.randn(_POSITIONS, WIDTH), "volume.matrix": torch.randn(HEADS, _POSITIONS) - 0.5}
        start["skip.matrix"] = torch.zeros(1)
        for layer in range(LAYERS):
            shapes |= {f"{layer}.qkv": (WIDTH, 3 * WIDTH), f"{layer}.out": (WIDTH, WIDTH)}
            shapes |= {f"{layer}.up": (WIDTH, 2 * WIDTH), f"{layer}.down": (2 * WIDTH, WIDTH)}
            start[f"{layer}.attention"] = torch.full((HEADS, 1, 1), -1.5 * _SLOWER)
        for name, (inputs, outputs) in shapes.items():
            # Matrices are learned as logarithms. Positive weights add up instead of cancelling, so they start small.
            gain = 0.15 if name.endswith(("out", "down", "score")) else 2.0 if name == "token" else 0.6
            start[f"{name}.matrix"] = torch.randn(inputs, outputs) + np.log(gain / inputs) - 0.5
            start[f"{name}.bias"] = torch.zeros(outputs)
        self._names = list(start)
        self.learned = nn.ParameterList(start.values())

    def weights(self) -> dict[str, torch.Tensor]:
        learned = zip(self._names, self.learned, strict=True)
        weights = {name: values.exp() if name.endswith(".matrix") else values / _SLOWER for name, values in learned}
        return weights | {"position": 0.1 * _position_codes()}

    def forward(self, tokens: np.ndarray) -> torch.Tensor:
        return fad_logits(self.weights(), tokens, torch.from_numpy, torch.tanh)


class PaperFad(nn.Module):
    """Softmax attention, layer and batch normalisation, and weights of either sign."""

    def __init__(self) -> None:
        super().__init__()
        self.embed = nn.Linear(2, WIDTH)
        self.types = nn.Parameter(0.1 * torch.randn(_POSITIONS, WIDTH))
        layer = nn.TransformerEncoderLayer(WIDTH, HEADS, 2 * WIDTH, dropout=0.0, batch_first=True)
        self.encoder = nn.TransformerEncoder(layer, LAYERS, enable_nested_tensor=False)
        wide, narrow = HEAD_WIDTHS
        self.head = nn.Sequential(
            *(nn.Linear(WIDTH, wide), nn.BatchNorm1d(wide), nn.ReLU()),
            *(nn.Linear(wide, narrow), nn.BatchNorm1d(narrow), nn.ReLU()),
            nn.Linear(narrow, 1),
        )

    def forward(self, tokens: np.ndarray) -> torch.Tensor:
        with_cls = nn.functional.pad(torch.from_numpy(tokens).float(), (0, 0, 1, 0))
        return self.head(self.encoder(self.embed(with_cls) + self.types + 0.1 * _position_codes())[:, 0])[:, 0]
