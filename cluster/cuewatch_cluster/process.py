"""What every service's process needs: JSON logs, a way to stop, and patience with servers that start later."""

import logging
import signal
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import structlog

from cuewatch_core.errors import CuewatchError, SettingsError

_RETRY_S = 1.0
_QUIET_S = 30.0
Result = TypeVar("Result")
log = structlog.get_logger()


class _Seldom(logging.Filter):
    """While a broker is away, its client says so many times a second."""

    def __init__(self) -> None:
        self._quiet_until_s: dict[tuple[str, int], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        line = record.name, record.lineno
        if record.name.startswith("kafka.") and record.created < self._quiet_until_s.get(line, 0):
            return False
        self._quiet_until_s[line] = record.created + _QUIET_S
        return True


def log_as_json(service: str) -> None:
    """One object a line on stderr, for libraries too. Tracebacks leave out local variables, which hold passwords."""

    def named(_: object, __: str, event: Any) -> Any:
        return event | {"service": service}

    shared: list[Any] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
        structlog.processors.format_exc_info,
        named,
    ]
    structlog.configure(
        [*shared, structlog.processors.JSONRenderer()], logger_factory=structlog.WriteLoggerFactory(sys.stderr)
    )
    handler = logging.StreamHandler()
    renderers: list[Any] = [
        structlog.stdlib.ProcessorFormatter.remove_processors_meta,
        structlog.processors.JSONRenderer(),
    ]
    handler.setFormatter(structlog.stdlib.ProcessorFormatter(processors=renderers, foreign_pre_chain=shared))
    handler.addFilter(_Seldom())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    # It warns whenever another thread has held the interpreter for a tenth of a second.
    logging.getLogger("kafka.net.selector").setLevel(logging.ERROR)


def reuse_picture_memory() -> None:
    """glibc hands freed memory back beyond twice the largest block that it has freed, so each decoded picture can be
    faulted in afresh. Freeing one large block raises that limit.
    """
    bytearray(16 << 20)


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stop.set())
    return stop


def patiently(attempt: Callable[[], Result], stop: threading.Event) -> Result:
    """Try until it works. If we are stopped first there is nothing to drain, so that ends the process."""
    told = None
    while True:
        try:
            return attempt()
        except SettingsError:
            raise
        except CuewatchError as error:
            if str(error) != told:
                log.warning("waiting", cause=(told := str(error)))
        if stop.wait(_RETRY_S):
            raise SystemExit(0)
