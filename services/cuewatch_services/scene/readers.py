"""Every cue that the scene service reads."""

from cuewatch_services.scene.congestion import CONGESTION
from cuewatch_services.scene.crash import CRASH

READERS = (CRASH, CONGESTION)
