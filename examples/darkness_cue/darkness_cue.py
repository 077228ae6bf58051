"""A cue in a package of its own: the lights have gone out."""

from pydantic import BaseModel, Field

from cuewatch_core.cue_kinds import DANGER_WEIGHT, CueKind
from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import nothing, scored
from cuewatch_core.messages import Regions
from cuewatch_core.v1.cues_pb2 import Cue


class Options(BaseModel):
    dark_level: float = Field(default=30, gt=0, lt=255)
    """The mean brightness, of 255, at which the scene is too dark."""


class DarknessReader:
    def __init__(self, options: Options) -> None:
        self._dark_level = options.dark_level
        self._cue = nothing("darkness")

    def observe(self, regions: Regions) -> None:
        if (rgb := regions.frame.rgb) is not None:
            brightness = float(rgb[::8, ::8].mean())
            self._cue = scored("darkness", self._dark_level / (self._dark_level + brightness), threshold=0.5)

    def cues(self) -> list[Cue]:
        return [self._cue]


READER = ReaderKind(("darkness",), make=lambda rules, networks: DarknessReader(rules.options("darkness")))

DARKNESS = CueKind(
    name="darkness",
    role="danger",
    weight=DANGER_WEIGHT,
    label="darkness",
    phrase="the lights are out",
    service="lighting",
    readers=("darkness_cue:READER",),
    options=Options,
)
