"""Every cue that the detector service reads."""

from cuewatch_services.detector.presence import PRESENCE
from cuewatch_services.detector.zones import INTRUSION, LOITERING

READERS = (PRESENCE, INTRUSION, LOITERING)
