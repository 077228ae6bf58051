"""Watches live cameras: a thread for each to decode, and a few that take turns to analyse them."""

import threading
from collections.abc import Callable, Generator, Iterable
from functools import partial
from pathlib import Path

import structlog

from cuewatch_core.bus import LocalBus
from cuewatch_core.cores import analysis_workers
from cuewatch_core.errors import UnavailableError
from cuewatch_core.messages import Frame, Message
from cuewatch_core.networks.store import Network, Networks, NetworkSpec
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_core.v1.incidents_pb2 import Dismissal, Evidence, Incident
from cuewatch_core.v1.internal_pb2 import Activity, ExternalEvent
from cuewatch_core.v1.memory_pb2 import Memory
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_core.v1.video_pb2 import PacketBatch, Segment
from cuewatch_services.ingest.evidence import EvidenceService
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.probe import snapshot
from cuewatch_services.ingest.recording import RecordingService
from cuewatch_services.ingest.tail import follow, live_tail
from cuewatch_services.pipeline.backlog import Backlog
from cuewatch_services.pipeline.wiring import (
    SERVICE_NAMES,
    build_service,
    camera_config,
    check_classes,
    load_weights,
    required_networks,
    supervised_service,
)

log = structlog.get_logger()


class _LoadedNetworks:
    """The workers' view of the networks. A first export, or one that keeps failing, must not stall other cameras."""

    def __init__(self, networks: Networks) -> None:
        self._networks = networks
        self._absent: set[NetworkSpec] = set()
        self.weights = networks.weights

    def prepare(self, specs: Iterable[NetworkSpec]) -> None:
        """Loads all that can be loaded, and then raises the first failure."""
        failures = []
        for spec in specs:
            try:
                self._networks.load(spec)
                self._absent.discard(spec)
            except Exception as error:
                self._absent.add(spec)
                failures.append(error)
        if failures:
            raise failures[0]

    def load(self, spec: NetworkSpec) -> Network:
        if spec in self._absent:
            raise UnavailableError(f"{spec.source}: this model could not be loaded")
        return self._networks.load(spec)


class LivePipeline:
    """Thread-safe. `listener` hears the messages in `hears`, one at a time, and must be quick."""

    def __init__(
        self,
        settings: Settings,
        networks: Networks,
        evidence_dir: Path | None,
        listener: Callable[[Message], None],
        hears: tuple[type, ...] = (Risk, Incident, Dismissal, Evidence, Segment, Activity),
    ) -> None:
        self._settings = settings
        self._networks = _LoadedNetworks(networks)
        # A wrong model must stop the start, and not each camera later.
        for name in SERVICE_NAMES:
            build_service(name, settings, networks)
        every_rules = map(settings.rules_for, settings.cameras)
        for rules in {rules.model_dump_json(): rules for rules in every_rules}.values():
            load_weights(networks, rules)
            check_classes(settings, networks, rules)
        self._listener, self._hears = listener, hears
        self._hearing = threading.Lock()
        self._evidence = None if evidence_dir is None else EvidenceService(evidence_dir)
        reserved_bytes = settings.gateway.retention.recording_stops_at_bytes
        self._recording = evidence_dir and RecordingService(evidence_dir, reserved_bytes, lambda one: self._tell([one]))
        self._buses: dict[str, LocalBus] = {}
        """Each camera has services of its own, so that workers share nothing but the networks."""
        self._configs: dict[str, CameraConfig] = {}
        self._backlog = Backlog()
        self._feeds: dict[str, Feed] = {}
        self._lock = threading.RLock()
        self._closing = threading.Event()
        self._threads = [threading.Thread(target=self._keep_house, name="housekeeping", daemon=True)]
        self._threads += [
            threading.Thread(target=self._analyse, name="analysis", daemon=True) for _ in range(analysis_workers())
        ]
        for thread in self._threads:
            thread.start()

    def watch(
        self,
        camera_id: str,
        source: str,
        rules: Rules,
        site: str,
        analysis_source: str | None = None,
        memory: Memory | None = None,
    ) -> None:
        """Add a camera or change it. A change of rules or memory alone keeps its connection and its open incidents.

        If a model cannot be loaded, the camera is watched without it, as `failing`, and the error is raised.
        """
        try:
            self._networks.prepare(required_networks(self._settings, rules))
            load_weights(self._networks, rules)
        finally:
            self._start(camera_config(camera_id, rules, site, memory), source, rules, analysis_source)

    def _start(self, config: CameraConfig, source: str, rules: Rules, analysis_source: str | None) -> None:
        camera_id, configure = config.camera_id, partial(self._configure, config)
        with self._lock:
            known = self._feeds.get(camera_id)
            if known and known.fits(source, analysis_source, rules):
                self._backlog.put(camera_id, configure)
                if self._recording:
                    self._recording.configure(camera_id, known.buffer, rules, config.site)
                return
            self.remove(camera_id)
            load = partial(self._backlog.is_shedding, camera_id), self._backlog.is_overloaded
            feed = Feed(camera_id, source, self._settings.ingest, self._enqueue, analysis_source, rules, *load)
            if self._evidence is not None:
                self._backlog.put(camera_id, partial(self._evidence.attach, camera_id, feed.buffer))
            self._backlog.put(camera_id, configure)
            if self._recording:
                self._recording.configure(camera_id, feed.buffer, rules, config.site)
            self._feeds[camera_id] = feed
            feed.start()

    def _enqueue(self, frame: Frame) -> None:
        self._backlog.put(frame.camera_id, self._recording.note_frame(frame) if self._recording else frame)

    def remove(self, camera_id: str) -> None:
        with self._lock:
            if feed := self._feeds.pop(camera_id, None):
                feed.stop()
                if self._recording:
                    self._recording.remove(camera_id)
                self._backlog.put(camera_id, partial(self._configure, CameraConfig(camera_id=camera_id, removed=True)))
                self._backlog.forget(camera_id)

    def report(self, event: ExternalEvent) -> None:
        """It waits its turn with the camera's frames, and is never dropped."""
        with self._lock:
            if event.camera_id in self._feeds:
                self._backlog.put(event.camera_id, partial(self._publish, event.camera_id, event))

    def picture(self, camera_id: str, at_s: float | None = None) -> bytes | None:
        feed = self._feeds.get(camera_id)
        latest = feed.latest if feed else None
        if latest is None:
            return None
        if at_s is None:
            return snapshot(latest)
        analysed = self._evidence.picture_at(camera_id, at_s) if self._evidence else None
        return None if analysed is None else to_jpeg(analysed)

    def cut_clip(self, incident: Incident) -> None:
        """For a dismissal that was confirmed."""
        if self._evidence is not None:
            self._tell(self._evidence.handle(incident))

    def live(self, camera_id: str) -> Generator[PacketBatch, None, None]:
        """The analysed stream, since boxes fit its times exactly."""
        if feed := self._feeds.get(camera_id):
            yield from follow(live_tail(camera_id, feed.analysed_buffer))

    def failure(self, camera_id: str) -> str | None:
        """Why the camera is not connected, without its password."""
        feed = self._feeds.get(camera_id)
        return feed.failure if feed else None

    def dropped_frames(self) -> dict[str, int]:
        return {name: self._backlog.dropped[name] + feed.dropped for name, feed in list(self._feeds.items())}

    def close(self) -> None:
        """Ends open incidents and writes their clips."""
        with self._lock:
            feeds = list(self._feeds.values())
            for camera_id in list(self._feeds):
                self.remove(camera_id)
        self._closing.set()
        for thread in self._threads:
            thread.join()
        if self._evidence is not None:
            self._tell(self._evidence.flush())
        if self._recording:
            self._recording.close()
        for feed in feeds:
            feed.join(timeout_s=1.0)

    def _analyse(self) -> None:
        while True:
            closing = self._closing.is_set()
            with self._backlog.turn(timeout_s=0.0 if closing else 0.2) as (camera_id, jobs):
                if closing and not jobs:
                    return
                for job in jobs:
                    self._guarded(partial(self._publish, camera_id, job) if isinstance(job, Frame) else job)

    def _keep_house(self) -> None:
        while not self._closing.wait(0.2):
            for feed in list(self._feeds.values()):
                self._guarded(feed.check)
            if self._evidence is not None:
                self._guarded(partial(self._tell, self._evidence.finished_clips()))

    def _configure(self, config: CameraConfig) -> None:
        self._configs[config.camera_id] = config
        try:
            if bus := self._buses.get(config.camera_id):
                bus.publish(config)
        finally:
            if config.removed:
                del self._configs[config.camera_id]
                self._buses.pop(config.camera_id, None)

    def _publish(self, camera_id: str, message: Frame | ExternalEvent) -> None:
        # Made here, so that the next frame tries again if it fails.
        if camera_id not in self._buses:
            bus = LocalBus(
                [supervised_service(name, self._settings, self._networks) for name in SERVICE_NAMES], self._hear
            )
            bus.publish(self._configs[camera_id])
            self._buses[camera_id] = bus
        self._buses[camera_id].publish(message)

    def _hear(self, message: Message) -> None:
        self._tell([message])
        if isinstance(message, CueReport):
            self._backlog.hear(message)
        if self._recording and isinstance(message, Incident):
            self._recording.note_incident(message)
        if self._evidence is not None and isinstance(message, CameraConfig | Frame | Incident | Dismissal):
            self._guarded(partial(self._tell, self._evidence.handle(message)))

    def _tell(self, messages: Iterable[Message]) -> None:
        """Evidence is made as it is iterated, so the lock guards that service too."""
        with self._hearing:
            for message in messages:
                if isinstance(message, self._hears):
                    self._listener(message)

    @staticmethod
    def _guarded(work: Callable[[], None]) -> None:
        """For what supervision does not cover. If it stops a camera's risk, that expires, and the gateway says so."""
        try:
            work()
        except Exception:
            log.exception("analysis failed")
