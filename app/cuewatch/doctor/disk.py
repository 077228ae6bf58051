"""Checks that the data folder can be written, and has room."""

import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from cuewatch.doctor.finding import Finding
from cuewatch_core.settings.serving import RetentionSettings


def check_disk(retention: RetentionSettings, data_dir: Path) -> Iterator[Finding]:
    yield _check_folder(retention, data_dir)
    if (data_dir / "evidence").is_mount() or (data_dir / "evidence").is_symlink():
        yield _check_folder(retention, data_dir / "evidence")


def _check_folder(retention: RetentionSettings, folder: Path) -> Finding:
    try:
        # Before the first start, what counts is the folder in which it will be made.
        nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
        free_gb = shutil.disk_usage(nearest).free / 1e9
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        remedy = "Give this user a folder to write in, and name it with --data-dir."
        return Finding.failed("disk", f"{folder} cannot be written: {error.strerror}", remedy)
    detail = f"{folder} has {free_gb:.1f} GB free"
    if free_gb < retention.min_free_gb:
        remedy = (
            f"Below {retention.min_free_gb:g} GB, evidence is deleted after a minute. Free some, or use --data-dir."
        )
        return Finding.failed("disk", detail, remedy)
    return Finding("disk", detail)
