"""The one DINOv2 that the hazards and congestion share."""

from cuewatch_core.networks.int8 import INT8_OPTION
from cuewatch_core.networks.store import NetworkSpec

SIDE = 224
DINOV2 = NetworkSpec(
    "dinov2_patches", "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056", (("side", SIDE), INT8_OPTION)
)
"""Takes one square picture, and gives its patches' tokens (1, 16, 16, 384)."""
