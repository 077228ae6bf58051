"""Trains the BiGRU head for `anomaly` as its authors describe: focal loss, and early stopping on validation AUC."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from sklearn.metrics import f1_score
from torchvision.ops import sigmoid_focal_loss

from cuewatch_training.metrics import auc

_MAX_EPOCHS, _PATIENCE, _BATCH = 30, 6, 32
_FOCAL_ALPHA, _FOCAL_GAMMA = 0.6, 2.0


class SequenceHead(torch.nn.Module):
    def __init__(self, channels: int = 2048) -> None:
        super().__init__()
        self.norm = torch.nn.LayerNorm(channels)
        self.project = torch.nn.Linear(channels, 256)
        self.gru = torch.nn.GRU(256, 64, batch_first=True, bidirectional=True)
        self.attend = torch.nn.Linear(128, 1)
        self.hidden = torch.nn.Linear(128, 64)
        self.decide = torch.nn.Linear(64, 1)

    @classmethod
    def of(cls, arrays: Mapping[str, np.ndarray]) -> "SequenceHead":
        head = cls(len(arrays["norm.weight"]))
        head.load_state_dict({name: torch.tensor(arrays[name]) for name in head.state_dict()})
        return head

    def forward(self, sequences: torch.Tensor) -> torch.Tensor:
        """Logits (n, 1) for sequences (n, pictures, channels)."""
        states, _ = self.gru(torch.dropout(self.project(self.norm(sequences)).relu(), 0.4, self.training))
        attended = (self.attend(states.tanh()).softmax(dim=1) * states).sum(dim=1)
        return self.decide(torch.dropout(self.hidden(attended).relu(), 0.6, self.training))

    def scores(self, sequences: np.ndarray) -> np.ndarray:
        with torch.no_grad():
            return self.eval()(torch.from_numpy(sequences))[:, 0].sigmoid().numpy()


def fit_sequence_head(
    sequences: np.ndarray, truth: np.ndarray, validation: np.ndarray, checkpoint: Path, seed: int
) -> SequenceHead:
    """`validation` marks the rows that only decide when to stop. It resumes from `checkpoint` if that exists."""
    torch.manual_seed(seed)
    head = SequenceHead(sequences.shape[2])
    optimiser = torch.optim.Adam(head.parameters(), lr=3e-4)
    schedule = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "max", factor=0.5, patience=2, min_lr=1e-5)
    parts = {"head": head, "optimiser": optimiser, "schedule": schedule}
    state = torch.load(checkpoint) if checkpoint.exists() else {"history": []}
    for name in parts.keys() & state.keys():
        parts[name].load_state_dict(state[name])
    history = state["history"]
    inputs, targets = torch.from_numpy(sequences[~validation]), torch.from_numpy(truth[~validation, None]).float()
    while len(history) < _MAX_EPOCHS and not (history and len(history) - np.argmax(history) > _PATIENCE):
        torch.manual_seed(seed + len(history))
        for rows in torch.randperm(len(inputs)).split(_BATCH):
            optimiser.zero_grad()
            sigmoid_focal_loss(head.train()(inputs[rows]), targets[rows], _FOCAL_ALPHA, _FOCAL_GAMMA, "mean").backward()
            torch.nn.utils.clip_grad_norm_(head.parameters(), 1.0)
            optimiser.step()
        history.append(auc(truth[validation], head.scores(sequences[validation])))
        schedule.step(history[-1])
        if np.argmax(history) == len(history) - 1:
            state["best"] = {name: tensor.clone() for name, tensor in head.state_dict().items()}
        torch.save(
            state | {name: part.state_dict() for name, part in parts.items()}, checkpoint.with_suffix(".partial")
        )
        checkpoint.with_suffix(".partial").replace(checkpoint)
    head.load_state_dict(state["best"])
    return head


def macro_f1_threshold(truth: np.ndarray, scores: np.ndarray) -> float:
    return float(max(np.arange(0.05, 0.95, 0.025), key=lambda level: f1_score(truth, scores >= level, average="macro")))
