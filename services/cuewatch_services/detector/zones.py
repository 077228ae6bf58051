"""The cues that zones give: `intrusion` and `loitering`."""

import math
from collections import Counter
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cuewatch_core.cue_service import ReaderKind
from cuewatch_core.cues import missing, scored, strongest_of
from cuewatch_core.faults import MOVED
from cuewatch_core.messages import Regions
from cuewatch_core.objects import PERSON, Objects, iou
from cuewatch_core.pictures import size_of
from cuewatch_core.rate import PictureRate
from cuewatch_core.settings import Rules, Zone
from cuewatch_core.v1.cues_pb2 import Cue
from cuewatch_services.detector.occupancy import LabelVotes, occupants

THRESHOLD = 0.5
CERTAIN = 0.9
LINGERING = 0.6
"""Holds an incident open, and never makes its peak."""
# A single false detection, or a box that jitters over the edge, is no entry.
MIN_DETECTIONS = 2
_MIN_INTRUSION_S, _RUNNER_S = 0.19, 0.7
# Someone who is hidden or steps out for less than this has not left.
GRACE_S = 5.0
_SAME_PLACE = 0.6
# Someone who is there from the start is seen to move a detection or two later, and that time counts.
_BEFORE_MOVING_S = 2.0
# A vehicle that has kept its place this long is parked. A lorry may then hide it, or take its track, for a while.
_PARKED_S, _HIDDEN_S = 3.0, 90.0
_KEPT_PLACE = 0.8


def blanked(rgb: np.ndarray, zones: list[Zone]) -> np.ndarray:
    canvas = rgb.copy()
    for zone in zones:
        cv2.fillPoly(canvas, [(np.array(zone.polygon) * size_of(rgb)).round().astype(np.int32)], (114, 114, 114))
    return canvas


@dataclass
class _Stay:
    entered_s: float
    seen_s: float
    xyxy: np.ndarray
    rest_xyxy: np.ndarray
    rest_s: float
    """Since when it has been there."""


class ZoneReader:
    def __init__(self, rules: Rules, rule: str, cue_name: str) -> None:
        self._rules = rules
        self._rule = rule
        self._cue_name = cue_name
        self._stays: dict[tuple[Zone, int], _Stay] = {}
        self._parked: dict[tuple[Zone, int], _Stay] = {}
        """Vehicles' stays, as they were when last at rest."""
        self._labels = LabelVotes()
        self._detections: Counter[int] = Counter()
        self._best: dict[str, Cue] = {}
        """In this step, by the zone's name."""
        self._occupied_s: dict[Zone, float] = {}
        """When a detection last found someone in the zone."""
        self._rate = PictureRate()
        self._is_suspended = False

    def configure(self, rules: Rules) -> None:
        self._rules = rules

    def observe(self, regions: Regions) -> None:
        frame, tracks = regions.frame, self._labels.labelled(regions)
        self._rate.observe(frame)
        zones = self._rules.active_zones(self._rule, frame.time_s)
        self._is_suspended = bool(zones) and MOVED.name in frame.faults
        if self._is_suspended:
            self._detections.clear()
            self._best.clear()
            return
        if regions.detected:
            known = {track_id for _, track_id in self._stays} | set(tracks.track_ids.tolist())
            self._detections = Counter({track_id: self._detections[track_id] for track_id in known})
            self._detections.update(tracks.track_ids.tolist())
        self._stays = {key: stay for key, stay in self._stays.items() if frame.time_s - stay.seen_s <= GRACE_S}
        self._parked = {key: stay for key, stay in self._parked.items() if frame.time_s - stay.seen_s <= _HIDDEN_S}
        for zone in zones:
            inside = occupants([zone], tracks, zone.classes)
            scores = self._scores(zone, inside, regions)
            # Of equal scores the latest is kept, so that its boxes fit the step's picture.
            if scores.any() and scores.max() >= self._best.get(zone.name, Cue()).score:
                culprits = inside[scores >= min(THRESHOLD, scores.max())].sightings()
                self._best[zone.name] = scored(
                    self._cue_name, scores.max(), threshold=THRESHOLD, sightings=culprits, detail=zone.name
                )

    def cues(self) -> list[Cue]:
        best, self._best = self._best, {}
        if self._is_suspended:
            return [missing(self._cue_name, MOVED)]
        return [strongest_of(self._cue_name, list(best.values()))]

    def _scores(self, zone: Zone, inside: Objects, regions: Regions) -> np.ndarray:
        scores, time_s = np.zeros(len(inside)), regions.frame.time_s
        is_enough = regions.frame.still
        if regions.detected and not regions.motionless.issuperset(inside.track_ids.tolist()):
            # A runner can be too quick to keep a track id. With few pictures, a whole passage can be one.
            since_s = time_s - self._occupied_s.get(zone, -math.inf)
            is_enough |= _MIN_INTRUSION_S <= since_s <= _RUNNER_S or self._rate.shortage is not None
            self._occupied_s[zone] = time_s
        for row, track_id in enumerate(inside.track_ids.tolist()):
            if (zone, track_id) not in self._stays:
                self._stays[zone, track_id] = self._stay_at(zone, inside.xyxy[row], regions, inside.labels[row])
            stay = self._stays[zone, track_id]
            stay.seen_s, stay.xyxy = time_s, inside.xyxy[row]
            if inside.labels[row] != PERSON:
                self._follow_vehicle(zone, track_id, stay)
            if track_id in regions.motionless:
                stay.entered_s = max(stay.entered_s, time_s - _BEFORE_MOVING_S)
                continue
            stayed_s = time_s - stay.entered_s
            confirmed = self._detections[track_id] >= MIN_DETECTIONS
            if zone.rule == "restricted":
                scores[row] = CERTAIN * (is_enough or (confirmed and stayed_s >= _MIN_INTRUSION_S))
            elif confirmed:
                # The score climbs as the allowed time runs out.
                share = stayed_s / zone.dwell_s
                scores[row] = CERTAIN if share >= 1 else 0.7 * THRESHOLD * share**2
        return scores

    def _stay_at(self, zone: Zone, xyxy: np.ndarray, regions: Regions, label: str) -> _Stay:
        """A new track in the very place where a person was just lost is the same person, whose count goes on."""
        tracked, time_s = set(regions.tracks.track_ids.tolist()), regions.frame.time_s
        for key, stay in self._stays.items() if label == PERSON else ():
            if key[0] == zone and key[1] not in tracked and _overlap(xyxy, stay.xyxy) >= _SAME_PLACE:
                return self._stays.pop(key)
        return _Stay(time_s, time_s, xyxy, xyxy, time_s)

    def _follow_vehicle(self, zone: Zone, track_id: int, stay: _Stay) -> None:
        """One that turns up where one was parked, without having driven there, is the same one."""
        is_unexplained = self._detections[track_id] <= MIN_DETECTIONS or (zone, track_id) in self._parked
        if stay.entered_s == stay.seen_s and is_unexplained:
            for (its_zone, _), parked in self._parked.items():
                if its_zone == zone and _overlap(stay.xyxy, parked.xyxy) >= _SAME_PLACE:
                    stay.entered_s = min(stay.entered_s, parked.entered_s)
        if _overlap(stay.xyxy, stay.rest_xyxy) < _KEPT_PLACE:
            stay.rest_xyxy, stay.rest_s = stay.xyxy, stay.seen_s
        elif stay.seen_s - stay.rest_s >= _PARKED_S:
            self._parked[zone, track_id] = replace(stay)


def _overlap(first_xyxy: np.ndarray, second_xyxy: np.ndarray) -> float:
    return float(iou(first_xyxy[None], second_xyxy[None])[0, 0])


def _kind(rule: str, cue_name: str) -> ReaderKind:
    return ReaderKind(
        (cue_name,),
        make=lambda rules, networks: ZoneReader(rules, rule, cue_name),
        applies=lambda rules: any(zone.rule == rule for zone in rules.zones),
        keeps_state=True,
    )


INTRUSION = _kind("restricted", "intrusion")
LOITERING = _kind("loitering", "loitering")
