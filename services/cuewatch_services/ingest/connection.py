"""Keeps one source open on a thread of its own, for as long as it is wanted."""

import threading
from collections.abc import Callable, Iterator

import av
import structlog
from av.container import InputContainer

from cuewatch_core.errors import InputError
from cuewatch_core.sources import is_live, redacted
from cuewatch_services.ingest.opening import cause_of, open_video

_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 15.0

Read = Callable[[InputContainer, av.VideoStream], Iterator[None]]
"""Yields whenever something has arrived. When it returns, the source is opened again."""

log = structlog.get_logger()


class Connection(threading.Thread):
    def __init__(self, camera_id: str, source: str, read: Read, stopped: threading.Event) -> None:
        super().__init__(name=f"feed-{camera_id}", daemon=True)
        self.failure: str | None = None
        """Why it is not connected, in words fit to show."""
        self._camera_id = camera_id
        self._source = source
        self._read = read
        self._unwanted = stopped
        self._has_heard = False

    def run(self) -> None:
        retry_s = _FIRST_RETRY_S
        while not self._unwanted.is_set():
            self._has_heard = False
            failure = self._read_until_it_fails()
            if self._has_heard:
                retry_s = _FIRST_RETRY_S
                if not is_live(self._source):
                    continue
            if failure != self.failure and not self._unwanted.is_set():
                log.warning("camera offline", camera=self._camera_id, cause=failure)
            self.failure = failure
            self._unwanted.wait(retry_s)
            retry_s = min(2 * retry_s, _LAST_RETRY_S)

    def _read_until_it_fails(self) -> str:
        try:
            with open_video(self._source) as (container, stream):
                for _ in self._read(container, stream):
                    self._has_heard, self.failure = True, None
                    if self._unwanted.is_set():
                        break
        except InputError as error:
            return str(error)
        except av.FFmpegError as error:
            return f"{redacted(self._source)}: {cause_of(error)}"
        return f"{redacted(self._source)}: the stream ended"
