"""The detector's work on one camera: when to detect, whom to follow, and what is wrong with the picture."""

import math
from dataclasses import replace

import numpy as np

from cuewatch_core.faults import CROWDED, DISPLACED, MOVED, TURNED, UNKNOWN_CLASS
from cuewatch_core.messages import SAMPLE_FPS, Crossing, Frame, Regions
from cuewatch_core.objects import PERSON, Objects
from cuewatch_core.pacing import Novelty
from cuewatch_core.rate import PictureRate
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE
from cuewatch_core.v1.cues_pb2 import Counts
from cuewatch_core.v1.memory_pb2 import Memory
from cuewatch_services.detector.counts import StepCounter
from cuewatch_services.detector.crossings import CrossingFinder
from cuewatch_services.detector.crowds import CrowdSearch
from cuewatch_services.detector.feature_cache import FeatureCache
from cuewatch_services.detector.figures import StaticFigureFilter
from cuewatch_services.detector.finder import ObjectFinder
from cuewatch_services.detector.kept_view import KeptView
from cuewatch_services.detector.orientation import Orientation
from cuewatch_services.detector.tracker import Tracker
from cuewatch_services.detector.trigger import DetectionTrigger
from cuewatch_services.detector.zones import blanked

_UNCHANGED_S = 60.0
# Someone who has gone is shown until missed twice. These are counted, as still pictures can be far apart.
_SETTLING_DETECTIONS = 2
# New settings make new readers, which believe in a person only after several detections.
_DETECTIONS_FOR_NEW_READERS = 3


class CameraDetector:
    def __init__(self, finder: ObjectFinder, interval_s: float) -> None:
        self._finder = finder
        self._interval_s = interval_s
        self._rules = Rules()
        self._tracker = Tracker(finder.min_score)
        self._features = FeatureCache()
        self._crowd = CrowdSearch(finder)
        self._orientation = Orientation(finder)
        self.view = KeptView()
        self._figures, self._figures_elsewhere = StaticFigureFilter(), StaticFigureFilter()
        self._trigger = DetectionTrigger()
        self._crossings, self._counter = CrossingFinder(), StepCounter()
        self._lacks_class = False
        self._novelty, self._rate = Novelty(), PictureRate()
        self._detected_s = -math.inf
        self._was_moving = self._moved_lately = False
        self._owed_detections = self._still_detections = 0

    def configure(self, rules: Rules, memory: Memory | None = None) -> None:
        figures = self._figures_in_view
        if self.view.configure(rules, memory):
            self._figures = figures
        if rules.rotate != self._rules.rotate:
            self._orientation, self._crossings = Orientation(self._finder), CrossingFinder()
        self._lacks_class = rules.class_problem(self._finder.labels) is not None
        self._rules, self._owed_detections = rules, _DETECTIONS_FOR_NEW_READERS

    def regions(self, frame: Frame) -> Regions:
        self._rate.observe(frame)
        if frame.status == CAMERA_STATUS_OFFLINE:
            self._orientation.doubt()
        if frame.rgb is None:
            self._was_moving = False
            return self._regions(frame, detected=False)
        rgb = self._blanked(frame.rgb, frame.time_s)
        is_due = self._is_due(frame, rgb)
        if not frame.still:
            had_moved = self.view.has_moved
            self.view.observe(frame.rgb, frame.time_s, closely=is_due or not frame.moving)
            if self.view.has_moved != had_moved:
                rgb, is_due = self._blanked(frame.rgb, frame.time_s), True
                self._figures_elsewhere = StaticFigureFilter()
        self._tracker.carry(rgb, frame.time_s)
        if is_due:
            self._detect(frame, rgb)
        return self._regions(replace(frame, rgb=rgb), detected=is_due)

    def counts(self, regions: Regions) -> Counts | None:
        """Call it with each of its `regions`."""
        return self._counter.counts(regions, self._rules)

    @property
    def _figures_in_view(self) -> StaticFigureFilter:
        return self._figures_elsewhere if self.view.has_moved else self._figures

    def _regions(self, frame: Frame, *, detected: bool) -> Regions:
        if frame.status == CAMERA_STATUS_OFFLINE:
            return Regions(frame, Objects(), crossings=self._crossed(frame, detected=False))
        time_s = frame.time_s
        found = {
            MOVED: self.view.has_moved and self._rules.has_active_drawings(time_s),
            UNKNOWN_CLASS: self._lacks_class,
            DISPLACED: self.view.displaces_memory,
            TURNED: self._orientation.is_turned,
            CROWDED: self._crowd.is_swamped(time_s),
        }
        if names := {fault.name for fault, holds in found.items() if holds}:
            frame = replace(frame, faults=frame.faults | names)
        crossings = self._crossed(frame, detected=detected)
        return Regions(frame, self._tracker.objects, detected, self._figures_in_view.motionless, crossings)

    def _crossed(self, frame: Frame, *, detected: bool) -> tuple[Crossing, ...]:
        lines, finder = self._rules.active_lines(frame.time_s), self._crossings
        if not lines or self.view.has_moved or frame.status == CAMERA_STATUS_OFFLINE:
            return tuple(finder.finish([] if self.view.has_moved else lines))
        tracker, crossings = self._tracker, []
        if detected:
            crossings += finder.observe(lines, tracker.detected, tracker.lost, tracker.objects, frame.time_s)
        if frame.closes_step:
            crossings += finder.finish(lines) if frame.last else finder.overdue(lines, frame.time_s)
        return tuple(crossings)

    def _blanked(self, rgb: np.ndarray, time_s: float) -> np.ndarray:
        ignored = self._rules.active_zones("ignore", time_s)
        return blanked(rgb, ignored) if ignored and not self.view.has_moved else rgb

    def _detect(self, frame: Frame, rgb: np.ndarray) -> None:
        self._detected_s, self._owed_detections = frame.time_s, max(self._owed_detections - 1, 0)
        if not frame.moving:
            self._still_detections += 1
            # A still scene is looked at again for a second opinion.
            self._features = FeatureCache()
        whole, tracker, figures = self._finder.detect(rgb, self._features), self._tracker, self._figures_in_view
        tracker.correct(rgb, self._crowd.complete(rgb, whole, frame.time_s))
        if frame.still:
            return
        if frame.moving and not self._crowd.is_tiling:
            self._orientation.observe(rgb, whole, frame.time_s)
        detected = tracker.detected
        figures.observe(rgb, detected, tracker.lost, frame.time_s, after_gap=self._rate.shortage is not None)
        self._trigger.note(detected, tracker.objects, figures.motionless, figures.newcomers)

    def _is_due(self, frame: Frame, rgb: np.ndarray) -> bool:
        waited_s = frame.time_s + 0.5 / SAMPLE_FPS - self._detected_s
        woke, self._was_moving = not self._was_moving, frame.moving
        if frame.moving:
            self._moved_lately = True
            interval_s = self._interval_s
            if self._rules.active_lines(frame.time_s) and not self.view.has_moved:
                interval_s = min(interval_s, self._crossings.interval_s(frame.time_s))
            is_due = woke or waited_s >= interval_s * self._crowd.slowdown
            return self._must_hurry(frame, rgb, is_due=is_due) or is_due
        is_new = self._novelty.admits(rgb, moving=False) or self._moved_lately
        if is_new:
            self._still_detections, self._moved_lately = 0, False
        is_settling = not self._tracker.is_settled and self._still_detections < _SETTLING_DETECTIONS
        return is_new or is_settling or self._owed_detections > 0 or waited_s >= _UNCHANGED_S

    def _must_hurry(self, frame: Frame, rgb: np.ndarray, *, is_due: bool) -> bool:
        zones = [zone for zone in self._rules.active_zones("restricted", frame.time_s) if PERSON in zone.classes]
        if not zones or self.view.has_moved or self._crowd.is_tiling:
            return False
        waited_s = 0.0 if is_due else frame.time_s - self._detected_s
        return self._trigger.calls_for_detection(rgb, zones, self._tracker.objects, frame.time_s, waited_s)
