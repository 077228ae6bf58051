"""The role of the services that read pictures: the detector, and those that follow it."""

import math
import time
from dataclasses import dataclass, field, replace
from typing import cast

import structlog
from prometheus_client import Counter

from cuewatch_cluster.pairing import Pairing
from cuewatch_core.bus import Service
from cuewatch_core.cluster import wire
from cuewatch_core.cluster.member import Member, Waiting
from cuewatch_core.cluster.topics import ACTIVITY, CUES, FRAMES, TRACKS, Topic
from cuewatch_core.faults import FAILING
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.settings import Rules
from cuewatch_core.v1 import internal_pb2
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_core.v1.internal_pb2 import Activity, WatchedCamera
from cuewatch_services.detector.zones import blanked
from cuewatch_services.pipeline.backlog import Backlog
from cuewatch_services.pipeline.warm_up import WarmUp

# Ingest's replicas have clocks of their own, and Kafka may repeat a frame. A longer step back is a clock that was set.
_REPEAT_S = 60.0
_BETWEEN_POLLS_S = 0.05

DROPPED = Counter("cuewatch_dropped_frames", "Frames dropped under load.", ["camera"])
_FAILED = Counter("cuewatch_failed_frames", "Frames whose analysis failed.")
log = structlog.get_logger()


def inputs_of(service: Service) -> list[Topic]:
    return [FRAMES] if Frame in service.consumes else [FRAMES, TRACKS]


def count_drops(backlog: Backlog, camera_id: str) -> int:
    if dropped := backlog.dropped.pop(camera_id, 0):
        DROPPED.labels(camera_id).inc(dropped)
    return dropped


@dataclass(frozen=True, kw_only=True)
class _Packed(Frame):
    """Waits in the backlog undecoded, so that dropping it costs nothing."""

    record: wire.Record


@dataclass
class _Camera:
    applied: WatchedCamera | None = None
    rules: Rules = field(default_factory=Rules)
    pairing: Pairing = field(default_factory=Pairing)
    warm_up: WarmUp = field(default_factory=WarmUp)
    newest_s: float = -math.inf
    newest: wire.Record | None = None
    waits_from: int | None = None
    dropped: int = 0
    failing: bool = False


def _regions(packed: internal_pb2.Frame, rules: Rules) -> Regions:
    regions = wire.unpack_regions(packed)
    if packed.blanked and (frame := regions.frame).rgb is not None:
        rgb = blanked(frame.rgb, rules.active_zones("ignore", frame.time_s))
        return replace(regions, frame=replace(frame, rgb=rgb))
    return regions


class PerceptionRole:
    def __init__(self, member: Member, service: Service) -> None:
        self._member = member
        self._service = service
        self._follows_detector = TRACKS in inputs_of(service)
        self._backlog = Backlog()
        self._cameras: dict[str, _Camera] = {}

    def assign(self, gained: set[int], lost: set[int]) -> None:
        for camera_id in list(self._cameras):
            self.configure(camera_id)

    def configure(self, camera_id: str) -> None:
        if camera_id in self._cameras and camera_id not in self._member.cameras:
            del self._cameras[camera_id]
            self._backlog.forget(camera_id)
            list(self._service.handle(CameraConfig(camera_id=camera_id, removed=True)))

    def receive(self, record: wire.Record) -> None:
        if record.key not in self._member.cameras:
            return
        if (camera := self._cameras.get(record.key)) is None:
            camera = self._cameras[record.key] = _Camera()
        for ready, is_whole in camera.pairing.add(record) if self._follows_detector else [(record, True)]:
            if not 0 <= camera.newest_s - ready.message.time_s < _REPEAT_S:
                camera.newest_s = ready.message.time_s
                if is_whole:
                    self._enqueue(camera, ready)
                else:
                    self._backlog.lose(record.key, camera.newest_s)
                camera.dropped += count_drops(self._backlog, record.key)

    def work(self) -> bool:
        """Cameras take turns for a moment only, so that newer frames can displace older ones."""
        outputs, until_s = [], time.monotonic() + _BETWEEN_POLLS_S
        while time.monotonic() < until_s:
            with self._backlog.turn(timeout_s=0) as (camera_id, frames):
                if not frames:
                    break
                for frame in cast(list[_Packed], frames):
                    if camera := self._cameras.get(camera_id):
                        self._member.delay.note(frame.record.written_s)
                        outputs += [(topic, camera_id, value) for topic, value in self._guarded(camera, frame)]
                        camera.waits_from = None if frame.record is camera.newest else frame.record.offset + 1
        # Sent together, they share one request.
        for output in outputs:
            self._member.publisher.send(*output)
        return any(camera.waits_from is not None for camera in self._cameras.values())

    def checkpoint(self) -> Waiting:
        waiting: Waiting = {}
        for camera in self._cameras.values():
            if camera.newest and camera.waits_from is not None:
                place = camera.newest.topic, camera.newest.partition
                waiting[place] = min(camera.waits_from, waiting.get(place, camera.waits_from))
        return waiting

    def close(self) -> None:
        """The cameras go on with another replica, so they are not finished."""

    def _enqueue(self, camera: _Camera, record: wire.Record) -> None:
        camera.newest, packed = record, record.message
        if camera.waits_from is None:
            camera.waits_from = record.offset
        frame = _Packed(record.key, packed.time_s, moving=packed.moving, closes_step=packed.closes_step, record=record)
        self._backlog.put(record.key, frame)

    def _guarded(self, camera: _Camera, frame: _Packed) -> list[tuple[Topic, bytes]]:
        record = frame.record
        record.message.faults.extend(frame.faults)
        try:
            return self._analyse(camera, record)
        except wire.Undecodable as error:
            self._member.publisher.dead_letter(record.topic, record.partition, record.offset, None, str(error))
        except Exception:
            _FAILED.inc()
            if not camera.failing:
                log.exception("analysis failed; the camera is degraded until it works again", camera=record.key)
            camera.failing = True
            camera.warm_up.restart()
        return []

    def _analyse(self, camera: _Camera, record: wire.Record) -> list[tuple[Topic, bytes]]:
        watched = self._member.cameras[record.key]
        if watched is not camera.applied:
            list(self._service.handle(watched.config))
            if camera.applied is None or watched.config.rules_json != camera.applied.config.rules_json:
                camera.warm_up.restart()
                camera.rules = Rules.model_validate_json(watched.config.rules_json)
            camera.applied = watched
        camera.warm_up.observe(
            record.message.time_s, has_picture=bool(record.message.jpeg), after_drops=camera.dropped > 0
        )
        camera.dropped = 0
        given = wire.unpack_frame(record.message) if record.topic is FRAMES else _regions(record.message, camera.rules)
        outputs = []
        for message in self._service.handle(given):
            if isinstance(message, Regions):
                packed = wire.pack_tracks(message, record.offset)
                packed.blanked = isinstance(given, Frame) and message.frame.rgb is not given.rgb
                outputs.append((TRACKS, packed.SerializeToString()))
            elif isinstance(message, Activity):
                outputs.append((ACTIVITY, message.SerializeToString()))
            elif isinstance(message, CueReport):
                if FAILING.name in message.faults and FAILING.name not in record.message.faults:
                    _FAILED.inc()
                self._backlog.hear(message)
                camera.warm_up.qualify(message)
                camera.failing &= camera.warm_up.is_cold
                outputs.append((CUES, message.SerializeToString()))
        return outputs
