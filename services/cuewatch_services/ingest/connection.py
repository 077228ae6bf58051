"""Keeps one source open on a thread of its own, for as long as it is wanted."""

import threading
import traceback
from collections.abc import Callable, Iterator

import structlog

from cuewatch_core.cores import DECODING, yield_to_analysis
from cuewatch_core.errors import InputError
from cuewatch_core.settings.rules import Tls
from cuewatch_core.sources import is_live, redacted
from cuewatch_services.ingest.opening import named_error, open_video
from cuewatch_services.ingest.video import Video

_FIRST_RETRY_S, _LAST_RETRY_S = 0.5, 15.0

Read = Callable[[Video], Iterator[None]]
"""Yields whenever something has arrived. When it returns, the source is opened again."""

log = structlog.get_logger()


class Connection(threading.Thread):
    def __init__(self, camera_id: str, source: str, tls: Tls, read: Read, stopped: threading.Event) -> None:
        super().__init__(name=f"feed-{camera_id}", daemon=True)
        self.failure: str | None = None
        """Why it is not connected, in words fit to show."""
        self._camera_id = camera_id
        self._source = source
        self._tls = tls
        self._read = read
        self._unwanted = stopped
        self._has_heard = False

    def run(self) -> None:
        # With an equal share each, many cameras would leave the few threads that analyse them no time.
        yield_to_analysis(DECODING)
        retry_s = _FIRST_RETRY_S
        while not self._unwanted.is_set():
            self._has_heard = False
            error = self._read_until_it_ends()
            if self._has_heard:
                retry_s = _FIRST_RETRY_S
                if error is None and not is_live(self._source):
                    continue
            self._report(error)
            self._unwanted.wait(retry_s)
            retry_s = min(2 * retry_s, _LAST_RETRY_S)

    def _read_until_it_ends(self) -> Exception | None:
        try:
            with open_video(self._source, self._tls) as video:
                for _ in self._read(video):
                    self._has_heard, self.failure = True, None
                    if self._unwanted.is_set():
                        break
        except Exception as error:
            return error
        return None

    def _report(self, error: Exception | None) -> None:
        failure = str(named_error(self._source, error)) if error else f"{redacted(self._source)}: the stream ended"
        if failure != self.failure and not self._unwanted.is_set():
            log.warning("camera offline", camera=self._camera_id, cause=failure)
            if error and not isinstance(error, InputError):
                # Without the error's text, which could hold the password.
                log.error(
                    "reading failed", camera=self._camera_id, at="".join(traceback.format_tb(error.__traceback__))
                )
        self.failure = failure
