"""Holds BLAS and OpenCV to one thread while we work, as the command does. A program gets its own numbers back."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import cv2
from threadpoolctl import ThreadpoolController

_LOCK, _RESTORING = threading.Lock(), ExitStack()
_users = 0


@contextmanager
def without_pools() -> Iterator[None]:
    """The numbers belong to the process, so the first thread in sets them and the last one out restores them."""
    global _users
    with _LOCK:
        if not _users:
            _RESTORING.callback(cv2.setNumThreads, cv2.getNumThreads())
            cv2.setNumThreads(1)
            _RESTORING.enter_context(_controller().limit(limits=1, user_api="blas"))
        _users += 1
    try:
        yield
    finally:
        with _LOCK:
            _users -= 1
            if not _users:
                _RESTORING.close()


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()
