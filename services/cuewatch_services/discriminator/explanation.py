"""Splits a risk among the cues that caused it."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cuewatch_core.cue_kinds import cue_names
from cuewatch_services.discriminator.band import Fusion, risk_of
from cuewatch_services.discriminator.features import VALUE
from cuewatch_services.discriminator.shapley import shares_of

OTHERS = "others"
"""The name under which the weakest cues share one contribution."""
_MAX_PLAYERS = 8


@dataclass(frozen=True)
class Explanation:
    baseline: float
    contributions: dict[str, float]
    """Largest first."""
    interactions: dict[tuple[str, str], float]
    """Largest in size first."""


def explain(features: np.ndarray, fusion: Fusion, published: float | None = None) -> Explanation:
    """A cue that is left out of a coalition says nothing, so the baseline is the risk of an empty scene."""
    rows = np.flatnonzero(features[:, VALUE])
    players = np.eye(len(cue_names()), dtype=bool)[rows]
    names: list[str] = [cue_names()[row] for row in rows]

    def risk_with(masks: np.ndarray) -> np.ndarray:
        return risk_of(masks[..., None] * features, fusion)

    if len(rows) > _MAX_PLAYERS:
        strongest, rest = np.split(np.argsort(-risk_with(players), kind="stable"), [_MAX_PLAYERS - 1])
        names = [*(names[index] for index in strongest), OTHERS]
        players = np.vstack([players[strongest], players[rest].any(axis=0)])

    def value_of(coalitions: np.ndarray) -> np.ndarray:
        # The shares must add up to the very risk that was published, though a batch rounds differently, and the
        # baseline may have taken over from the model since.
        values = risk_with(coalitions @ players)
        values[coalitions.all(axis=1)] = risk_of(features[None], fusion) if published is None else published
        return values

    shares = shares_of(value_of, len(names))
    order = np.argsort(-shares.values, kind="stable")
    pairs = sorted(combinations(order, 2), key=lambda pair: -abs(shares.interactions[pair]))
    return Explanation(
        shares.baseline,
        {names[index]: float(shares.values[index]) for index in order},
        {(names[first], names[second]): float(shares.interactions[first, second]) for first, second in pairs},
    )
