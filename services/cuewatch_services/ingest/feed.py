"""Turns one live camera into frames, and keeps its last minute in the buffer."""

import math
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from cuewatch_core.faults import NOT_RECORDING, OVERLOADED
from cuewatch_core.messages import Frame
from cuewatch_core.settings import Rules
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.sources import is_live
from cuewatch_services.ingest.bursts import in_bursts
from cuewatch_services.ingest.clock import FrameClock
from cuewatch_services.ingest.connection import Connection
from cuewatch_services.ingest.decoding import Decoder, Picture
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.ingest.sampler import Sampler
from cuewatch_services.ingest.video import Video

OFFLINE_AFTER_S = 6.0
_MAX_BEHIND_S = 8.0
# A decoder that is too slow catches up and falls behind by turns, and is overloaded throughout.
_OVERLOADED_FOR_S = 10.0


class Feed:
    """A local file is played in real time, over and over, as if it were a camera."""

    def __init__(
        self,
        camera_id: str,
        source: str,
        settings: IngestSettings,
        send: Callable[[Frame], None],
        analysis_source: str | None = None,
        rules: Rules | None = None,
        is_shedding: Callable[[], bool] = lambda: False,
        is_overloaded: Callable[[], bool] = lambda: False,
    ) -> None:
        """With an `analysis_source`, `source` is only buffered, and never decoded unless there is an incident."""
        self.source, self.analysis_source = source, analysis_source
        self._rules = rules or Rules()
        self.analysed_buffer = PacketBuffer()
        self.buffer = PacketBuffer(spare=self.analysed_buffer) if analysis_source else self.analysed_buffer
        self.buffer.quarter_turns = -self._rules.rotate // 90 % 4
        self.latest: Picture | None = None
        self.dropped = 0
        """Pictures that there was no time to decode."""
        self._send, self._is_shedding, self._is_overloaded = send, is_shedding, is_overloaded
        self._sampler = Sampler(camera_id, settings)
        self._heard_at = self._reported_at = time.monotonic()
        self._dropped_s = -math.inf
        self._taped_at = math.inf
        """When the stream that is only buffered last sent a packet. Until its first, its timeouts judge it."""
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        tls = self._rules.tls
        self._connections = [Connection(camera_id, analysis_source or source, tls, self._analyse, self._stopped)]
        if analysis_source:
            self._connections.append(Connection(camera_id, source, tls, self._buffer_only, self._stopped))

    @property
    def failure(self) -> str | None:
        """Why a stream of the camera is not connected, in words fit to show."""
        return next((connection.failure for connection in self._connections if connection.failure), None)

    def fits(self, source: str | None, analysis_source: str | None, rules: Rules) -> bool:
        """Whether a camera with these settings can keep this connection."""
        ours = self.source, self.analysis_source, self._rules.rotate, self._rules.tls
        return ours == (source, analysis_source, rules.rotate, rules.tls)

    def start(self) -> None:
        for connection in self._connections:
            connection.start()

    def check(self) -> None:
        """Call often, from another thread: ours cannot report silence while it waits for the camera."""
        now = time.monotonic()
        with self._lock:
            silent = self._connections[0].failure is not None or now - self._heard_at > OFFLINE_AFTER_S
            if silent and now - self._reported_at >= 1 and not self._stopped.is_set():
                self._reported_at, self.latest = now, None
                self._send(self._sampler.offline(time.time()))

    def stop(self) -> None:
        """Sends the last frame at once. The threads end when their reads return."""
        with self._lock:
            self._stopped.set()
            started = self._sampler.latest_s > 0
            self._send(self._sampler.end(self._sampler.latest_s if started else time.time()))

    def join(self, timeout_s: float) -> None:
        for connection in self._connections:
            connection.join(timeout_s)

    def _analyse(self, video: Video) -> Iterator[None]:
        is_file = not is_live(self.analysis_source or self.source)
        start_s = max(time.time(), self._sampler.latest_s + 1e-3)
        if video.is_over_tcp:
            video = replace(video, packets=in_bursts(video, self._can_wait))
        decoder = Decoder(video, start_s, live=True, rotate=self._rules.rotate, is_shedding=self._is_shedding)
        for picture in decoder.pictures(self.analysed_buffer, self._sampler.is_idle, self._sampler):
            if is_file:
                self._stopped.wait(picture.time_s + picture.interval_s - time.time())
            if not self._deliver(picture):
                return
            yield

    def _can_wait(self) -> bool:
        return self._is_shedding() or (self._is_overloaded() and self._sampler.is_idle())

    def _buffer_only(self, video: Video) -> Iterator[None]:
        clock = FrameClock(max(time.time(), self._sampler.latest_s), video.codec.fps, live=True)
        for packet in video.packets:
            time_s = clock.tick(video.codec.seconds(packet.dts))
            if not is_live(self.source):
                self._stopped.wait(time_s - time.time())
            # The computer's clock has been set forward, and the analysed stream has connected anew.
            if time_s < time.time() - _MAX_BEHIND_S:
                return
            self.buffer.record(packet, video.codec, time_s)
            if packet.is_keyframe:
                self.buffer.date_key_frame(packet.pts, time_s)
            self._taped_at = time.monotonic()
            yield

    def _faults(self, time_s: float) -> frozenset[str]:
        is_lost = self.analysis_source is not None and (
            self._connections[-1].failure is not None or time.monotonic() - self._taped_at > OFFLINE_AFTER_S
        )
        is_behind = time_s - self._dropped_s < _OVERLOADED_FOR_S
        return frozenset(fault.name for fault, holds in ((NOT_RECORDING, is_lost), (OVERLOADED, is_behind)) if holds)

    def _deliver(self, picture: Picture) -> bool:
        with self._lock:
            if self._stopped.is_set():
                return False
            # A stream that resumes after offline steps is behind them: reconnect, which sets its clock anew.
            if picture.time_s < self._sampler.latest_s - OFFLINE_AFTER_S / 2:
                return False
            # A camera whose timestamps run slow would fall behind until its risk never arrived in time.
            if picture.time_s < time.time() - _MAX_BEHIND_S:
                return False
            self._heard_at, self.latest = time.monotonic(), picture
            self._connections[0].failure = None
            self.buffer.quarter_turns = picture.quarter_turns
            if picture.dropped:
                self.dropped += picture.dropped
                self._dropped_s = picture.time_s
            if picture.time_s > self._sampler.latest_s and (frame := self._sampler.sample(picture)):
                faults = self._faults(frame.time_s)
                self._send(replace(frame, faults=faults) if faults else frame)
        return True
