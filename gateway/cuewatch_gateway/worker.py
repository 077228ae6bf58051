"""A background thread that repeats one step."""

import threading
from collections.abc import Callable

import structlog

log = structlog.get_logger()


class Worker:
    """Runs `step` every `interval_s`, and at once when woken. It outlives errors, and logs each run of them once."""

    def __init__(self, name: str, step: Callable[[], object], interval_s: float) -> None:
        self._step = step
        self._interval_s = interval_s
        self._woken = threading.Event()
        self._closing = False
        self._thread = threading.Thread(target=self._run, name=name, daemon=True)

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._closing = True
        self.wake()
        if self._thread.is_alive():
            self._thread.join()

    def _run(self) -> None:
        failing = False
        while not self._closing:
            try:
                self._step()
                failing = False
            except Exception:
                if not failing:
                    log.exception("background step failed; it will be tried again", worker=self._thread.name)
                failing = True
            self._woken.wait(self._interval_s)
            self._woken.clear()
