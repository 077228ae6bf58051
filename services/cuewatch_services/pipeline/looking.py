"""Looks that only a camera's memory needs: at what gets no second look, and at an example's picture."""

import math
from dataclasses import dataclass, replace
from typing import cast

import numpy as np
import structlog

from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_core.cue_service import CueReader, KeptReader, ReaderKind
from cuewatch_core.cues import box_of
from cuewatch_core.errors import ModelError
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.pacing import Budget, is_due
from cuewatch_core.pictures import from_jpeg
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_core.v1.memory_pb2 import Example, Look
from cuewatch_services.behaviour import violence
from cuewatch_services.detector.hazards import windows
from cuewatch_services.detector.hazards.reader import NAMES as HAZARDS
from cuewatch_services.discriminator.features import margin_of
from cuewatch_services.memory.examples import WORTH_LEARNING
from cuewatch_services.second_look.backbone import BACKBONE, crop_around, embed
from cuewatch_services.second_look.looks import look_of

_CONTEXT = 1.2
_CANDIDATE_EVERY_S, _RETRY_S = 0.5, 10.0
# Activity gets a look this often while it is new, and one in `_EARNS_A_LOOK_S` for as long as it goes on.
_ACTIVITY_EVERY_S, _EARNS_A_LOOK_S, _SAVED_LOOKS = 3.0, 20.0, 4
_ACTIVITY_LASTS_S = 6.0
log = structlog.get_logger()


@dataclass(frozen=True)
class _Seen:
    time_s: float = -math.inf
    score: float = 0.0
    look: Look | None = None


class _LookingReader:
    def __init__(self, reader: CueReader, rules: Rules, networks: Networks) -> None:
        self._reader, self._rules, self._networks = reader, rules, networks
        self._pictured: Frame | None = None
        self._time_s, self._retry_s = math.nan, -math.inf
        self._seen: dict[tuple[str, ...], _Seen] = {}
        self._budget = Budget(_SAVED_LOOKS)

    def configure(self, rules: Rules) -> None:
        self._rules = rules
        cast(KeptReader, self._reader).configure(rules)

    def observe(self, regions: Regions) -> None:
        self._reader.observe(regions)
        frame = regions.frame
        if frame.time_s > self._time_s:
            self._budget.earn((frame.time_s - self._time_s) / _EARNS_A_LOOK_S)
        self._time_s, self._pictured = frame.time_s, frame if frame.picture_wh else self._pictured

    def cues(self) -> list[Cue]:
        return [self._with_looks(cue) if _is_looked_at(cue.name, self._rules) else cue for cue in self._reader.cues()]

    def _with_looks(self, read: Cue) -> Cue:
        cue = Cue()
        cue.CopyFrom(read)
        for one in cue.instances or [cue]:
            if look := self._at_activity(one) if one.name == "anomaly" else self._at_candidate(one):
                one.look.CopyFrom(look)
        return cue

    def _at_candidate(self, cue: Cue) -> Look | None:
        if not cue.threshold or margin_of(cue, self._rules.cue(cue.name).sensitivity) < WORTH_LEARNING:
            return None
        seen = self._seen.get(_key_of(cue), _Seen())
        # A reader repeats its cue until it has read another picture.
        is_news = cue.score != seen.score and is_due(seen.time_s, _CANDIDATE_EVERY_S, self._time_s)
        return self._look(cue) if is_news else seen.look

    def _at_activity(self, cue: Cue) -> Look | None:
        if not cue.sightings:
            return None
        seen = self._seen.get(_key_of(cue), _Seen())
        # Half of the looks are kept for movement that is itself unusual.
        keeping = 0 if cue.score >= 0.5 else _SAVED_LOOKS / 2
        if is_due(seen.time_s, _ACTIVITY_EVERY_S, self._time_s) and self._budget.spend(keeping=keeping):
            return self._look(cue)
        return seen.look if self._time_s - seen.time_s <= _ACTIVITY_LASTS_S else None

    def _look(self, cue: Cue) -> Look | None:
        self._seen.pop(_key_of(cue), None)
        if self._pictured is None or self._time_s < self._retry_s or (rgb := self._pictured.rgb) is None:
            return None
        try:
            look = _look_at(cue.name, rgb, np.array(box_of([cue])), self._networks)
        except ModelError as error:
            log.warning("the camera's memory cannot look for now, so candidates stand", cause=str(error))
            self._retry_s = self._time_s + _RETRY_S
            return None
        self._seen[_key_of(cue)] = _Seen(self._time_s, cue.score, look)
        return look


def _key_of(cue: Cue) -> tuple[str, ...]:
    return cue.name, cue.detail, cue.zone


def _is_looked_at(name: str, rules: Rules) -> bool:
    return rules.use_memory and cue_kinds()[name].needs_looks and rules.cue(name).enabled


def with_looks(kind: ReaderKind) -> ReaderKind:
    def looks(rules: Rules) -> bool:
        return any(_is_looked_at(name, rules) for name in kind.cue_names)

    def make(rules: Rules, networks: Networks) -> CueReader:
        reader = kind.make(rules, networks)
        return _LookingReader(reader, rules, networks) if looks(rules) else reader

    return replace(kind, make=make, networks=lambda rules: [*kind.networks(rules), *[BACKBONE] * looks(rules)])


def _look_at(kind: str, rgb: np.ndarray, xyxy: np.ndarray, networks: Networks) -> Look:
    """As near to the cue's own views as one picture allows."""
    if kind == "violence":
        views = violence.views_of([rgb] * 5, xyxy)
    elif kind in HAZARDS:
        views = windows.views_of(xyxy, windows.WHOLE, rgb)
    else:
        views = [rgb if kind == "anomaly" else crop_around(rgb, xyxy, _CONTEXT)]
    return look_of(embed(networks, views), kind)


def relearned(example: Example, networks: Networks) -> Example:
    """With a look at its picture, which it must have, in place of those of another backbone."""
    rgb = from_jpeg(example.picture)
    look = _look_at(example.kind, rgb, np.array(example.box), networks)
    look.margin = max(one.margin for one in example.looks)
    fresh = Example()
    fresh.CopyFrom(example)
    del fresh.looks[:]
    fresh.looks.append(look)
    return fresh
