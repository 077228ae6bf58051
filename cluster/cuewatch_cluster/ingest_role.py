"""Ingest's role: read our share of the cameras into `frames`, cut evidence for their incidents, and record them."""

import threading
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import cast

import structlog

from cuewatch_cluster.batching import StepBatcher
from cuewatch_cluster.live_video import Broadcaster
from cuewatch_cluster.perception_role import DROPPED, count_drops
from cuewatch_cluster.uploads import Uploads
from cuewatch_core.cluster import wire
from cuewatch_core.cluster.member import Member, Waiting
from cuewatch_core.cluster.publisher import Publisher
from cuewatch_core.cluster.topics import EVIDENCE, FRAMES, SEGMENTS
from cuewatch_core.evidence_store import EvidenceFolder, EvidenceStore, StorageError
from cuewatch_core.faults import NOT_SAVING
from cuewatch_core.messages import Frame
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1 import incidents_pb2 as pb
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_core.v1.video_pb2 import Segment, Viewer
from cuewatch_gateway.vault import Vault
from cuewatch_gateway.worker import Worker
from cuewatch_services.ingest.evidence import EvidenceService
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.packet_buffer import KEPT_S
from cuewatch_services.ingest.recording import RecordingService
from cuewatch_services.pipeline.backlog import Backlog

_ENDED_KEPT = 64
_MOST_WAITING_BYTES = 1 << 30
"""Of recordings, while the bucket is away or too slow."""
log = structlog.get_logger()


@dataclass
class _Camera:
    feed: Feed
    since_s: float = field(default_factory=time.time)
    incidents: dict[str, pb.Incident] = field(default_factory=dict)
    """The newest revision of each that is open, or has lately ended, in the order that they were heard."""
    counted_drops: int = 0


class IngestRole:
    """Frames leave on a thread of their own, so that they never wait for a poll."""

    def __init__(
        self, member: Member, settings: Settings, vault: Vault, evidence_dir: Path, bucket: EvidenceStore | None
    ) -> None:
        """With a `bucket`, evidence stays in `evidence_dir` only until it is uploaded."""
        self._member = member
        self._settings = settings.ingest
        self._cluster = settings.cluster
        self._vault = vault
        self._folder = EvidenceFolder(evidence_dir)
        self._store = bucket or self._folder
        self._uploads = Uploads(evidence_dir, bucket, pb.Evidence) if bucket else None
        # Apart, so that an incident's picture never waits behind recordings.
        self._segment_uploads = uploads = Uploads(evidence_dir, bucket, Segment) if bucket else None
        self._segments: deque[Segment] = deque()
        self._recording = RecordingService(
            evidence_dir,
            settings.gateway.retention.recording_stops_at_bytes,
            self._keep_segment,
            lambda: uploads is not None and uploads.waiting_bytes > _MOST_WAITING_BYTES,
        )
        self._broadcaster = Broadcaster(member.kafka)
        self._evidence = EvidenceService(evidence_dir)
        self._evidence_lock = threading.Lock()
        self._made: list[pb.Evidence] = []
        self._cut_short: set[str] = set()
        self._cameras: dict[str, _Camera] = {}
        self._backlog = Backlog()
        self._closing = threading.Event()
        self._failure: Exception | None = None
        self._sender = threading.Thread(target=self._send_frames, name="frames", daemon=True)
        self._sender.start()
        # The gateway checks the store too, but it has mounts and keys of its own.
        self._store_check = Worker("evidence-check", self._check_store, self._store.check_every_s)
        self._store_check.start()

    def assign(self, gained: set[int], lost: set[int]) -> None:
        for camera_id in self._cameras.keys() | self._member.cameras.keys():
            self.configure(camera_id)

    def configure(self, camera_id: str) -> None:
        watched = self._member.cameras.get(camera_id)
        # Each pool is a consumer group of its own, so each is told of every camera.
        if watched and self._cluster.pool_of(watched.config.site) != self._cluster.ingest_pool:
            watched = None
        source = self._vault.unseal(watched.sealed_source) if watched else None
        analysis_source = self._vault.unseal(watched.sealed_analysis_source) if watched else None
        known = self._cameras.get(camera_id)
        rules = Rules.model_validate_json(watched.config.rules_json) if watched else Rules()
        if known and not known.feed.fits(source, analysis_source, rules):
            self._release(camera_id)
        if watched is None:
            return
        if source is None:
            log.error("this camera's source was sealed under another gateway.secret_key", camera=camera_id)
            return
        if camera_id not in self._cameras:
            feed = Feed(camera_id, source, self._settings, partial(self._enqueue, camera_id), analysis_source, rules)
            self._cameras[camera_id] = _Camera(feed)
            with self._evidence_lock:
                self._evidence.attach(camera_id, feed.buffer)
            feed.start()
        self._recording.configure(camera_id, self._cameras[camera_id].feed.buffer, rules, watched.config.site)
        self._show(watched.config)

    def receive(self, record: wire.Record) -> None:
        if isinstance(record.message, Viewer):
            if watched := self._cameras.get(record.key):
                self._broadcaster.serve(record.message, watched.feed.analysed_buffer)
            return
        if isinstance(record.message, pb.Dismissal):
            self._show(record.message)
            return
        camera, incident = self._cameras.get(record.key), record.message
        if camera is None or incident.revision <= camera.incidents.get(incident.id, pb.Incident()).revision:
            return
        # A review or a repeat of an old incident, or one whose start an earlier owner has saved, must not be cut anew.
        maybe_saved = incident.id not in camera.incidents and incident.start_s < max(
            camera.since_s, time.time() - KEPT_S
        )
        is_copy = incident.HasField("review") or incident.HasField("acknowledged_s")
        if (is_copy and not incident.was_dismissed) or (maybe_saved and self._has_clip(incident)):
            return
        camera.incidents[incident.id] = incident
        self._recording.note_incident(incident)
        ended = [id for id, known in camera.incidents.items() if known.state != pb.INCIDENT_STATE_OPEN]
        for id in ended[:-_ENDED_KEPT]:
            del camera.incidents[id]
        self._show(incident)

    def work(self) -> bool:
        if self._failure:
            raise self._failure
        for camera_id, camera in self._cameras.items():
            camera.feed.check()
            if undecoded := camera.feed.dropped - camera.counted_drops:
                DROPPED.labels(camera_id).inc(undecoded)
                camera.counted_drops += undecoded
        with self._evidence_lock:
            self._keep(self._evidence.finished_clips())
        self._publish_stored()
        return False

    def checkpoint(self) -> Waiting:
        return {}

    def close(self) -> None:
        for camera_id in list(self._cameras):
            self._release(camera_id)
        self._closing.set()
        self._sender.join(5)
        with self._evidence_lock:
            self._keep(self._evidence.flush())
        self._recording.close()
        if self._uploads and self._segment_uploads:
            self._uploads.close()
            self._segment_uploads.close()
        self._publish_stored()
        self._store_check.close()

    def _check_store(self) -> None:
        for store in {self._folder, self._store}:
            store.check()

    def _has_clip(self, incident: pb.Incident) -> bool:
        try:
            return self._store.find(f"{incident.id}.mp4") is not None
        except StorageError:
            # A good clip must not be replaced by a worse one. The incident's next revision asks again.
            return True

    def _release(self, camera_id: str) -> None:
        camera = self._cameras.pop(camera_id)
        camera.feed.stop()
        self._backlog.forget(camera_id)
        self._recording.remove(camera_id)
        self._cut_short |= {id for id, known in camera.incidents.items() if known.state == pb.INCIDENT_STATE_OPEN}
        self._show(CameraConfig(camera_id=camera_id, removed=True))

    def _show(self, message: CameraConfig | Frame | pb.Incident | pb.Dismissal) -> None:
        with self._evidence_lock:
            self._keep(self._evidence.handle(message))

    def _keep(self, written: Iterable[pb.Evidence]) -> None:
        for evidence in written:
            if evidence.kind == pb.EVIDENCE_KIND_CLIP and evidence.incident_id in self._cut_short:
                self._cut_short.remove(evidence.incident_id)
                if evidence.state == pb.EVIDENCE_STATE_READY:
                    evidence.state = pb.EVIDENCE_STATE_PARTIAL
            (self._uploads.add if self._uploads else self._made.append)(evidence)

    def _keep_segment(self, segment: Segment) -> None:
        (self._segment_uploads.add if self._segment_uploads else self._segments.append)(segment)

    def _publish_stored(self) -> None:
        with self._evidence_lock:
            stored, self._made = list(self._uploads.finished()) if self._uploads else self._made, []
        for evidence in stored:
            self._member.publisher.send(EVIDENCE, evidence.camera_id, evidence)
        self._segments.extend(self._segment_uploads.finished() if self._segment_uploads else ())
        while self._segments:
            segment = self._segments.popleft()
            self._member.publisher.send(SEGMENTS, segment.camera_id, segment)

    def _enqueue(self, camera_id: str, frame: Frame) -> None:
        # A feed's last frame would end the open incident, but the camera may only be moving to another replica.
        if not frame.last:
            if self._store_check.error:
                frame = replace(frame, faults=frame.faults | {NOT_SAVING.name})
            self._backlog.put(camera_id, self._recording.note_frame(frame))
            count_drops(self._backlog, camera_id)

    def _send_frames(self) -> None:
        try:
            publisher, steps = Publisher(self._member.kafka), StepBatcher()
            while not self._closing.is_set():
                with self._backlog.turn(timeout_s=0.2) as (_, frames):
                    for frame in cast(list[Frame], frames):
                        self._show(frame)
                        steps.add(wire.pack_frame(frame), time.monotonic())
                for packed in steps.due(time.monotonic()):
                    publisher.send(FRAMES, packed.camera_id, packed)
            publisher.close()
        except Exception as error:
            self._failure = error
