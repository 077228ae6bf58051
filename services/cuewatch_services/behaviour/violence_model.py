"""Judges a window's tubes for violence: all by their movement, and the likeliest by a second look."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cuewatch_core.linear import CalibratedHeads, LinearHead
from cuewatch_core.networks.weights import read_once
from cuewatch_services.behaviour.features import Description

# In log-odds: the movement that earns a second look, and what a look at calmer movement is taken to say.
_WORTH_A_LOOK, _UNSEEN = -2.0, -2.0
# After a look that ends below `_HARMLESS`, movement must be this much livelier to earn another, less so as time passes.
_HARMLESS, _LIVELIER, _FORGETTING_PER_S = -1.0, 1.0, 0.07


def tube_to_look_at(movement_logits: np.ndarray) -> int | None:
    return int(movement_logits.argmax()) if movement_logits.max() >= _WORTH_A_LOOK else None


@dataclass(frozen=True)
class ViolenceModel(CalibratedHeads):
    movement: LinearHead
    look: LinearHead


load_violence_model = read_once(ViolenceModel.read)


class ViolenceJudge:
    """One camera's. A lively scene that has been looked at and found harmless is not looked at every second."""

    def __init__(self, model: ViolenceModel) -> None:
        self.model = model
        self._explained, self._explained_s = -math.inf, 0.0

    def logits(self, window: Description, look_features: Callable[[int], np.ndarray]) -> np.ndarray:
        """Calibrated, for each tube."""
        logits = self.model.movement.logits(window.features)
        opinions, row = np.full(len(logits), _UNSEEN), tube_to_look_at(logits)
        bar = self._explained + _LIVELIER - _FORGETTING_PER_S * (window.time_s - self._explained_s)
        if row is not None and logits[row] > bar:
            opinion = float(self.model.look.logits(look_features(row)))
            # If the likeliest tube is plainly harmless, so are the rest: they show the same crowd.
            opinions = np.where(np.arange(len(logits)) == row, opinion, min(opinion, _UNSEEN))
            self._explained = logits[row] if logits[row] + opinion < _HARMLESS else -math.inf
            self._explained_s = window.time_s
        return self.model.slope * (logits + opinions) + self.model.offset
