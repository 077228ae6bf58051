"""Watches live cameras: a thread for each to decode, and a few that take turns to analyse them."""

import threading
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import structlog

from cuewatch_core.bus import LocalBus
from cuewatch_core.cores import analysis_workers
from cuewatch_core.messages import Frame, Message
from cuewatch_core.networks.store import Networks
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_core.v1.incidents_pb2 import Evidence, Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.ingest.evidence import EvidenceService
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.probe import snapshot
from cuewatch_services.pipeline.backlog import Backlog
from cuewatch_services.pipeline.wiring import analysis_services, camera_config, required_networks

log = structlog.get_logger()


class LivePipeline:
    """Thread-safe. `listener` hears the messages in `hears`, one at a time, and must be quick."""

    def __init__(
        self,
        settings: Settings,
        networks: Networks,
        evidence_dir: Path | None,
        listener: Callable[[Message], None],
        hears: tuple[type, ...] = (Risk, Incident, Evidence),
    ) -> None:
        self._settings = settings
        self._networks = networks
        # A wrong model must stop the start, and not each camera later.
        analysis_services(settings, networks)
        self._listener, self._hears = listener, hears
        self._hearing = threading.Lock()
        self._evidence = None
        if evidence_dir is not None:
            evidence_dir.mkdir(parents=True, exist_ok=True)
            self._evidence = EvidenceService(evidence_dir)
        self._buses: dict[str, LocalBus] = {}
        """Each camera has services of its own, so that workers share nothing but the networks."""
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

    def watch(self, camera_id: str, source: str, rules: Rules, site: str, analysis_source: str | None = None) -> None:
        """Add a camera or change it. A change of rules alone keeps its connection and its open incident."""
        # Loading here, on the caller's thread, keeps a first export from stalling the other cameras.
        for spec in required_networks(self._settings, rules):
            self._networks.load(spec)
        configure = partial(self._configure, camera_config(camera_id, rules, site))
        with self._lock:
            known = self._feeds.get(camera_id)
            if known and known.fits(source, analysis_source, rules):
                self._backlog.put(camera_id, configure)
                return
            self.remove(camera_id)
            feed = Feed(
                camera_id, source, self._settings.ingest, partial(self._backlog.put, camera_id), analysis_source, rules
            )
            if self._evidence is not None:
                self._backlog.put(camera_id, partial(self._evidence.attach, camera_id, feed.tape))
            self._backlog.put(camera_id, configure)
            self._feeds[camera_id] = feed
            feed.start()

    def remove(self, camera_id: str) -> None:
        with self._lock:
            if feed := self._feeds.pop(camera_id, None):
                feed.stop()
                self._backlog.put(camera_id, partial(self._configure, CameraConfig(camera_id=camera_id, removed=True)))
                self._backlog.dropped.pop(camera_id, None)

    def picture(self, camera_id: str, at_s: float | None = None) -> bytes | None:
        feed = self._feeds.get(camera_id)
        latest = feed.latest if feed else None
        if latest is None:
            return None
        analysed = self._evidence.picture_at(camera_id, at_s) if self._evidence and at_s is not None else None
        return snapshot(latest) if analysed is None else to_jpeg(analysed)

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
                feed.check()
            if self._evidence is not None:
                self._guarded(partial(self._tell, self._evidence.finished_clips()))

    def _configure(self, config: CameraConfig) -> None:
        if config.camera_id not in self._buses:
            self._buses[config.camera_id] = LocalBus(analysis_services(self._settings, self._networks), self._hear)
        try:
            self._publish(config.camera_id, config)
        finally:
            if config.removed:
                del self._buses[config.camera_id]

    def _publish(self, camera_id: str, message: Message) -> None:
        self._buses[camera_id].publish(message)

    def _hear(self, message: Message) -> None:
        self._tell([message])
        if self._evidence is not None and isinstance(message, CameraConfig | Frame | Incident):
            self._tell(self._evidence.handle(message))

    def _tell(self, messages: Iterable[Message]) -> None:
        """Evidence is made as it is iterated, so the lock guards that service too."""
        with self._hearing:
            for message in messages:
                if isinstance(message, self._hears):
                    self._listener(message)

    @staticmethod
    def _guarded(work: Callable[[], None]) -> None:
        """One bad picture must not stop every camera. If it goes on, that camera's risk expires."""
        try:
            work()
        except Exception:
            log.exception("analysis failed")
