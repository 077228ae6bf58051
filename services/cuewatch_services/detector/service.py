"""Turns frames into regions with tracks, for its own readers and for the services after it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cuewatch_core.cue_service import CueService, ReaderKind
from cuewatch_core.messages import SAMPLE_FPS, Frame, Message, Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Rules
from cuewatch_core.settings.analysis import DetectorSettings
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE, CameraConfig
from cuewatch_services.detector.finder import ObjectFinder
from cuewatch_services.detector.pacing import Novelty
from cuewatch_services.detector.tracker import Tracker
from cuewatch_services.detector.zones import blanked

# In a picture that does not change: the longest wait while a track is in doubt, and the longest wait of all.
_SETTLING_S, _UNCHANGED_S = 10.0, 60.0
# New settings make new readers, which believe in a person only after several detections.
_DETECTIONS_FOR_NEW_READERS = 3


@dataclass
class _Camera:
    rules: Rules
    tracker: Tracker
    detected_s: float = -math.inf
    moved_s: float = -math.inf
    was_moving: bool = False
    owed_detections: int = 0
    novelty: Novelty = field(default_factory=Novelty)


class DetectorService:
    name = "detector"
    consumes: tuple[type, ...] = (CameraConfig, Frame)

    def __init__(self, settings: DetectorSettings, kinds: Sequence[ReaderKind], networks: Networks) -> None:
        self._interval_s = settings.interval_s
        self._finder = ObjectFinder(settings, networks)
        self._readers = CueService(self.name, kinds, networks)
        self._cameras: dict[str, _Camera] = {}

    def handle(self, message: CameraConfig | Frame) -> Iterator[Message]:
        if isinstance(message, CameraConfig):
            self._configure(message)
            yield from self._readers.handle(message)
        elif camera := self._cameras.get(message.camera_id):
            regions = self._regions(camera, message)
            if message.last:
                del self._cameras[message.camera_id]
            yield regions
            yield from self._readers.handle(regions)

    def flush(self) -> Iterator[Message]:
        self._cameras.clear()
        return self._readers.flush()

    def _configure(self, config: CameraConfig) -> None:
        if config.removed:
            self._cameras.pop(config.camera_id, None)
            return
        rules = Rules.model_validate_json(config.rules_json)
        camera = self._cameras.setdefault(config.camera_id, _Camera(rules, Tracker(self._finder.min_score)))
        camera.rules, camera.owed_detections = rules, _DETECTIONS_FOR_NEW_READERS

    def _regions(self, camera: _Camera, frame: Frame) -> Regions:
        if frame.rgb is None:
            camera.was_moving = False
            return Regions(frame, Objects() if frame.status == CAMERA_STATUS_OFFLINE else camera.tracker.objects)
        rgb = frame.rgb
        if ignored := camera.rules.active_zones("ignore", frame.time_s):
            rgb = blanked(rgb, ignored)
        camera.tracker.carry(rgb, frame.time_s)
        if detect := self._is_due(camera, frame, rgb):
            camera.detected_s, camera.owed_detections = frame.time_s, max(camera.owed_detections - 1, 0)
            camera.tracker.correct(rgb, self._finder.find(rgb))
        return Regions(replace(frame, rgb=rgb), camera.tracker.objects, detect)

    def _is_due(self, camera: _Camera, frame: Frame, rgb: np.ndarray) -> bool:
        waited_s = frame.time_s + 0.5 / SAMPLE_FPS - camera.detected_s
        woke, camera.was_moving = not camera.was_moving, frame.moving
        if frame.moving:
            camera.moved_s = frame.time_s
            return woke or waited_s >= self._interval_s
        is_new = camera.novelty.admits(rgb, moving=False) or camera.detected_s <= camera.moved_s
        is_settling = not camera.tracker.is_settled and frame.time_s - camera.moved_s <= _SETTLING_S
        return is_new or is_settling or camera.owed_detections > 0 or waited_s >= _UNCHANGED_S
