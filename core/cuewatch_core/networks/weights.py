"""Shares trained weights between cameras and scans."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import TypeVar

Weights = TypeVar("Weights")


def read_once(read: Callable[[Path], Weights]) -> Callable[[Path], Weights]:
    """Remembers what `read` gave for a file, until the file is written again."""
    remembered = lru_cache(maxsize=16)(lambda path, changed_ns: read(path))
    return lambda path: remembered(path, path.stat().st_mtime_ns)
