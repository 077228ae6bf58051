"""Every cue that the scene service reads."""

from cuewatch_core.rate import at_full_rate
from cuewatch_services.scene.congestion import CONGESTION
from cuewatch_services.scene.crash import CRASH

READERS = (at_full_rate(CRASH), at_full_rate(CONGESTION))
