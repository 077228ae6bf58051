"""Scans one file or stream from end to end."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import chain
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np

from cuewatch_core.errors import InputError, SettingsError
from cuewatch_core.memory import calibrated_for_any, read_memory_file
from cuewatch_core.messages import Frame, Message, Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.results import ScanResult
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.settings.root import DEFAULT_SITE
from cuewatch_core.sources import is_live, redacted
from cuewatch_core.v1.incidents_pb2 import Dismissal, Evidence, Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.detector.crowds import find_everyone
from cuewatch_services.detector.finder import ObjectFinder
from cuewatch_services.ingest.evidence import EvidenceService
from cuewatch_services.ingest.media_file import MediaFile, open_media_file
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.pipeline.descriptions import Descriptions
from cuewatch_services.pipeline.findings import Findings
from cuewatch_services.pipeline.inputs import TRACKS_FILE
from cuewatch_services.pipeline.live import LivePipeline
from cuewatch_services.pipeline.mot import MotWriter
from cuewatch_services.pipeline.outputs import write_report
from cuewatch_services.pipeline.replay import CAMERA_ID, replay
from cuewatch_services.pipeline.sensor_events import EventsBeside
from cuewatch_services.pipeline.wiring import SERVICE_NAMES, build_service, check_classes

_FRAMES_AHEAD = 16

Progress = Callable[[float, float | None], None]
"""Hears the seconds done, and the seconds in all if they are known."""


class Scanner:
    """Several threads may scan at once."""

    def __init__(self, settings: Settings, networks: Networks) -> None:
        self._settings = settings
        self._networks = networks

    def scan(
        self,
        source: str,
        *,
        folder: Path | None = None,
        duration_s: float | None = None,
        progress: Progress = lambda done_s, total_s: None,
        stop: threading.Event | None = None,
        describe_until_s: float = math.inf,
    ) -> ScanResult:
        """Reads to the end of the input, `duration_s` or `stop`. The report, clips and tracks go into `folder`.

        The vision endpoint is not waited for past `describe_until_s`, on the monotonic clock.
        """
        if problem := self._settings.defaults.zone_problem:
            raise SettingsError(problem)
        check_classes(self._settings, self._networks, self._settings.defaults)
        stop = stop or threading.Event()
        run = _Run(self._settings, self._networks, duration_s, progress, stop)
        descriptions = self._settings.vision and Descriptions(self._settings.vision, self.find_persons)
        with ExitStack() as stack:
            if descriptions:
                run.listeners.append(stack.enter_context(closing(descriptions)).hear)
            if folder:
                folder.mkdir(parents=True, exist_ok=True)
                tracks = stack.enter_context((folder / TRACKS_FILE).open("w", encoding="ascii"))
                run.listeners.append(MotWriter(tracks).hear)
            read = run.read_stream if is_live(source) else run.read_file
            read(source, folder)
            result = run.findings.result(redacted(source), run.warnings)
            if descriptions:
                descriptions.wait(describe_until_s, stop)
                for id, incident in zip(run.findings.incidents, result.incidents, strict=True):
                    incident.vision = None if incident.sensor else descriptions.of(id)
        if folder:
            write_report(folder, result, run.findings)
        return result

    def find_persons(self, rgb: np.ndarray) -> np.ndarray:
        """For blurring. Doubtful boxes count too: a blurred bush costs less than a face left clear."""
        return find_everyone(ObjectFinder(self._settings.detector, self._networks), rgb).xyxy


class _Run:
    def __init__(
        self,
        settings: Settings,
        networks: Networks,
        duration_s: float | None,
        progress: Progress,
        stop: threading.Event,
    ) -> None:
        self._settings = settings
        self._networks = networks
        self._duration_s = duration_s
        self._progress = progress
        self._stop = stop
        self._memory = calibrated_for_any(read_memory_file(settings.memory_file))
        self.findings = Findings()
        self.warnings: list[str] = []
        self.listeners: list[Callable[[Message], None]] = [self.findings.hear]

    def read_file(self, source: str, evidence_dir: Path | None) -> None:
        with open_media_file(source) as media:
            rules, start_s = self._rules_and_start(media)
            events = EventsBeside(source, rules, start_s)
            buffer = PacketBuffer() if evidence_dir else None
            services = [build_service(name, self._settings, self._networks) for name in SERVICE_NAMES[1:]]
            if evidence_dir and buffer:
                services.append(evidence := EvidenceService(evidence_dir, is_live=False))
                evidence.attach(CAMERA_ID, buffer)
            total_s = min(filter(None, (media.stated_duration_s, self._duration_s)), default=None)
            frames = media.frames(CAMERA_ID, self._settings.ingest, start_s=start_s, buffer=buffer, rotate=rules.rotate)
            frames = self._until_over(frames, start_s)
            # Decoding and detection are half the work, so they get a core of their own.
            heard = replay(
                frames,
                rules,
                self._settings,
                self._networks,
                services,
                ahead=_FRAMES_AHEAD,
                memory=self._memory,
                events=events.due,
            )
            with closing(heard) as run:
                for message in chain.from_iterable(run):
                    self._hear(message)
                    if isinstance(message, Frame):
                        self._progress(message.time_s - start_s, total_s)
            self.warnings += [*media.warnings, *events.warnings]

    def _until_over(self, frames: Iterator[Frame], start_s: float) -> Iterator[Frame]:
        for frame in frames:
            yield frame
            if not frame.last and self._is_over(frame.time_s - start_s):
                self.warnings.append(f"Stopped after {frame.time_s - start_s:.1f} s, before the end of the file.")
                yield replace(frame, time_s=frame.time_s + 1e-3, rgb=None, moving=False, closes_step=True, last=True)
                return

    def read_stream(self, source: str, evidence_dir: Path | None) -> None:
        connected = threading.Event()

        def hear_once_connected(message: Message) -> None:
            if isinstance(message, Regions) and message.frame.number:
                connected.set()
            if connected.is_set():
                self._hear(message)

        hears = (Regions, Risk, Incident, Dismissal, Evidence)
        live = LivePipeline(self._settings, self._networks, evidence_dir, hear_once_connected, hears)
        try:
            live.watch(CAMERA_ID, source, self._settings.defaults, DEFAULT_SITE, memory=self._memory)
            while not self._is_over(self.findings.duration_s):
                self._stop.wait(0.1)
                if not connected.is_set() and (failure := live.failure(CAMERA_ID)):
                    raise InputError(failure)
                self._progress(self.findings.duration_s, self._duration_s)
            if dropped := live.dropped_frames()[CAMERA_ID]:
                self.warnings.append(f"Analysis fell behind the stream, and {dropped} pictures were skipped.")
        finally:
            live.close()

    def _hear(self, message: Message) -> None:
        for listener in self.listeners:
            listener(message)

    def _is_over(self, done_s: float) -> bool:
        return self._stop.is_set() or (self._duration_s is not None and done_s >= self._duration_s)

    def _rules_and_start(self, media: MediaFile) -> tuple[Rules, float]:
        rules = self._settings.defaults
        if not rules.has_hours:
            return rules, 0.0
        if media.recorded_at is None:
            self.warnings.append("The file does not say when it was recorded, so it was watched as if at any hour.")
            return rules.without_hours(), 0.0
        local = media.recorded_at.astimezone(ZoneInfo(rules.timezone))
        self.warnings.append(f"Active hours were applied from the file's creation time, {local:%Y-%m-%d %H:%M %Z}.")
        return rules, media.recorded_at.timestamp()
