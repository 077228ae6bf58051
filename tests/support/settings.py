from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.settings import Settings
from tests.support.video import WHOLE_PICTURE


def zone_rules(*extra_zones, **changes):
    """Anyone in the picture is an intruder, and no cue runs that needs more than the detector."""
    zone = {"name": "yard", "rule": "restricted", "polygon": WHOLE_PICTURE, **changes}
    return {"zones": [zone, *extra_zones], "cues": dict.fromkeys(set(cue_names()) - {"person", "intrusion"}, "off")}


def zone_settings(*extra_zones, **changes):
    return Settings(defaults=zone_rules(*extra_zones, **changes))
