"""A closer look at the one tube whose movement is most like a fight, by a network that knows what people are doing.

Movement alone cannot tell a fight from a crowd, a revolving door or a flame. This costs as much as forty views of
movement, so most windows go without.
"""

import numpy as np
from scipy.special import logsumexp

from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_services.behaviour.features import MEASURED_FEATURES, Description
from cuewatch_services.behaviour.windows import Window, spread_over

_SIDE, _PICTURES = 160, 8
VIDEO_NETWORK = NetworkSpec(
    "xclip_video", "microsoft/xclip-base-patch32", "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963", (("side", _SIDE),)
)


def look_features(networks: Networks, window: Window, description: Description, row: int) -> np.ndarray:
    """How much more the tube is like the words for a fight than those for daily life, its measurements, its meaning."""
    network = networks.load(VIDEO_NETWORK)
    chosen = spread_over(window, _PICTURES)
    meaning, likeness = network(description.tubes[row].colours(window, chosen, _SIDE).reshape(1, -1, _SIDE, 3))
    violent, ordinary = np.split(likeness[0], [network.metadata["violent_captions"]])
    by_words = logsumexp(violent) - logsumexp(ordinary)
    return np.concatenate([[by_words], description.features[row, :MEASURED_FEATURES], meaning[0]], dtype=np.float32)
