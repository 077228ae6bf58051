"""Made-up scenes, for the combinations of cues that footage lacks."""

import numpy as np

from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_core.cues import scored
from cuewatch_core.settings import Rules
from cuewatch_services.discriminator.features import features_of


def made_up_features(count: int, random: np.random.Generator) -> np.ndarray:
    """(count, cue names, 3): scenes with a few cues each, most of them faint."""
    scenes, rules = [], Rules()
    is_danger = {name: kind.role == "danger" for name, kind in cue_kinds().items()}
    for _ in range(count):
        names = [name for name in is_danger if random.random() < (0.2 if is_danger[name] else 0.35)]
        thresholds = {name: random.uniform(0.5, 0.9) if is_danger[name] else 0.0 for name in names}
        cues = [scored(name, random.beta(0.5, 1), threshold=thresholds[name]) for name in names]
        for cue in cues:
            for _ in range(random.geometric(0.3) if cue.name in ("person", "vehicle") else 0):
                cue.sightings.add()
        scenes.append(features_of({cue.name: cue for cue in cues}, rules))
    return np.array(scenes)
