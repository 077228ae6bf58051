"""The written policy: made-up scenes that tell fusion what to do with combinations that the footage lacks.

1. Cues are independent chances of trouble, as in the noisy-OR. An empty scene is calm.
2. The pairs below are worse together than that.
"""

import numpy as np

from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.cues import scored
from cuewatch_core.settings import Rules
from cuewatch_services.discriminator.features import ROW, STRENGTH, VALUE, features_of
from cuewatch_services.discriminator.noisy_or import noisy_or
from cuewatch_training.risk.clips import DANGER_LABELS

DANGERS = (*DANGER_LABELS, "prompt", "intrusion", "loitering")
_WORSE_TOGETHER = (
    ("weapon", "violence"), ("weapon", "posture"), ("weapon", "expression"), ("weapon", "intrusion"),
    ("fire", "person"), ("fall", "violence"), ("crash", "fall"), ("intrusion", "suspicion"), ("loitering", "suspicion"),
)  # fmt: skip
_PAIR_CHANCE = 0.5


def made_up_features(count: int, random: np.random.Generator) -> np.ndarray:
    """(count, cue names, 3): scenes with a few cues each, most of them faint."""
    scenes, rules = [], Rules()
    for _ in range(count):
        names: list[str] = [name for name in cue_names() if random.random() < (0.2 if name in DANGERS else 0.35)]
        thresholds = {name: random.uniform(0.5, 0.9) if name in DANGERS else 0.0 for name in names}
        cues = [scored(name, random.beta(0.5, 1), threshold=thresholds[name]) for name in names]
        for cue in cues:
            for _ in range(random.geometric(0.3) if cue.name in ("person", "vehicle") else 0):
                cue.sightings.add()
        scenes.append(features_of({cue.name: cue for cue in cues}, rules))
    return np.array(scenes)


def policy_targets(features: np.ndarray) -> np.ndarray:
    values, calm = features[..., VALUE], 1 - noisy_or(features[..., :STRENGTH])
    for first, second in _WORSE_TOGETHER:
        calm = calm * (1 - _PAIR_CHANCE * values[:, ROW[first]] * values[:, ROW[second]])
    return 1 - calm
