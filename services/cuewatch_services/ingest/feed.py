"""Reads one live camera on a thread of its own, reconnecting for as long as it is wanted."""

import threading
import time
from collections.abc import Callable

import av
import structlog

from cuewatch_core.errors import InputError
from cuewatch_core.messages import Frame
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.sources import is_live, redacted
from cuewatch_services.ingest.decoding import Decoder, Picture
from cuewatch_services.ingest.opening import cause_of, open_video
from cuewatch_services.ingest.sampler import Sampler
from cuewatch_services.ingest.tape import Tape

OFFLINE_AFTER_S = 6.0
_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 15.0

log = structlog.get_logger()


class Feed:
    """A local file is played in real time, over and over, as if it were a camera."""

    def __init__(self, camera_id: str, source: str, settings: IngestSettings, send: Callable[[Frame], None]) -> None:
        self.source = source
        self.tape = Tape()
        self.latest: Picture | None = None
        self.failure: str | None = None
        """Why the camera is not connected, in words fit to show."""
        self._camera_id = camera_id
        self._send = send
        self._sampler = Sampler(camera_id, settings)
        self._heard_at = self._reported_at = time.monotonic()
        self._stopped = threading.Event()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._run, name=f"feed-{camera_id}", daemon=True)

    def start(self) -> None:
        self._thread.start()

    def check(self) -> None:
        """Call often, from another thread: ours cannot report silence while it waits for the camera."""
        now = time.monotonic()
        with self._lock:
            silent = self.failure is not None or now - self._heard_at > OFFLINE_AFTER_S
            if silent and now - self._reported_at >= 1 and not self._stopped.is_set():
                self._reported_at, self.latest = now, None
                self._send(self._sampler.offline(time.time()))

    def stop(self) -> None:
        """Sends the last frame at once. The thread ends when its read returns."""
        with self._lock:
            self._stopped.set()
            started = self._sampler.latest_s > 0
            self._send(self._sampler.end(self._sampler.latest_s if started else time.time()))

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)

    def _run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._stopped.is_set():
            heard_before = self._heard_at
            failure = self._read_until_it_fails()
            if self._heard_at > heard_before:
                retry_s = _FIRST_RETRY_S
                if not is_live(self.source):
                    continue
            if failure != self.failure and not self._stopped.is_set():
                log.warning("camera offline", camera=self._camera_id, cause=failure)
            self.failure = failure
            self._stopped.wait(retry_s)
            retry_s = min(2 * retry_s, _LAST_RETRY_S)

    def _read_until_it_fails(self) -> str:
        try:
            with open_video(self.source) as (container, stream):
                start_s = max(time.time(), self._sampler.latest_s + 1e-3)
                for picture in Decoder(container, stream, start_s, live=True).pictures(self.tape):
                    if not self._deliver(picture):
                        break
        except InputError as error:
            return str(error)
        except av.FFmpegError as error:
            return f"{redacted(self.source)}: {cause_of(error)}"
        return f"{redacted(self.source)}: the stream ended"

    def _deliver(self, picture: Picture) -> bool:
        if not is_live(self.source):
            self._stopped.wait(picture.time_s + picture.interval_s - time.time())
        with self._lock:
            if self._stopped.is_set():
                return False
            # A stream that resumes after offline steps is behind them: reconnect, which sets its clock anew.
            if picture.time_s < self._sampler.latest_s - OFFLINE_AFTER_S / 2:
                return False
            self._heard_at, self.latest, self.failure = time.monotonic(), picture, None
            if picture.time_s > self._sampler.latest_s and (frame := self._sampler.sample(picture)):
                self._send(frame)
        return True
