"""Keeps a data folder to one process."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from cuewatch_core.errors import CuewatchError


@contextmanager
def sole_use(data_dir: Path) -> Iterator[None]:
    """A second process would watch every camera twice."""
    try:
        data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        held = FileLock(data_dir / "serve.lock").acquire(blocking=False)
    except Timeout:
        raise CuewatchError(f"{data_dir}: another `cuewatch serve` is using this folder") from None
    except OSError as error:
        raise CuewatchError(f"{data_dir}: {error.strerror}") from None
    with held:
        yield
