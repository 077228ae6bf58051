"""The `person` and `vehicle` cues, which carry the tracks."""

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import nothing, scored
from cuewatch_core.messages import Regions
from cuewatch_core.objects import Objects
from cuewatch_core.v1.cues_pb2 import Cue


class PresenceReader:
    def __init__(self) -> None:
        self._tracks = Objects()
        self._motionless = frozenset[int]()

    def observe(self, regions: Regions) -> None:
        self._tracks, self._motionless = regions.tracks, regions.motionless

    def cues(self) -> list[Cue]:
        persons = _presence("person", self._tracks.persons)
        for sighting in persons.sightings:
            sighting.motionless = sighting.track_id in self._motionless
        return [persons, _presence("vehicle", self._tracks.vehicles)]


def _presence(name: str, objects: Objects) -> Cue:
    return scored(name, float(objects.scores.max()), sightings=objects.sightings()) if len(objects) else nothing(name)


PRESENCE = ReaderKind(("person", "vehicle"), make=lambda rules, networks: PresenceReader())
