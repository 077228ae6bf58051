"""Every cue that the detector service reads."""

from cuewatch_services.detector.hazards.reader import HAZARDS
from cuewatch_services.detector.presence import PRESENCE
from cuewatch_services.detector.prompts import PROMPTS
from cuewatch_services.detector.zones import INTRUSION, LOITERING

READERS = (PRESENCE, INTRUSION, LOITERING, HAZARDS, PROMPTS)
