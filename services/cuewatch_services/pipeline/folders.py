"""Where each input's report goes. It never replaces that of another video."""

import hashlib
import html
import re
import tempfile
import threading
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import TypeVar

from cuewatch_core.errors import CuewatchError
from cuewatch_core.sources import is_live, redacted
from cuewatch_services.pipeline.inputs import REPORT_FILE

_INCIDENT_FILE = re.compile(r"incident-\d+\.(jpg|mp4)|dismissed-\d+\.jpg")
_STAMP = re.compile(r"<!-- source digest: (\w*) -->\s*$")
_HEADING = re.compile(r"<h1>(.*?)</h1>", re.S)
_SAMPLES, _SAMPLE_BYTES = 64, 1 << 20
Result = TypeVar("Result")


class OutputFolders:
    """Gives each input `<out>/<stem>`, or a numbered one where that belongs to another."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._taken: set[str] = set()
        self._claiming = threading.Lock()

    def fill(self, source: str, write: Callable[[Path], Result]) -> tuple[Result, Path]:
        """Files are written aside and moved in at the end, so a failed scan spoils nothing."""
        stem, digest = _stem(source), _digest(source)
        try:
            self._out.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".scan-", dir=self._out) as name:
                staging = Path(name)
                result = write(staging)
                with (staging / REPORT_FILE).open("a", encoding="utf-8") as report:
                    report.write(f"\n<!-- source digest: {digest} -->\n")
                # Chosen only now, because another scan may have finished meanwhile.
                with self._claiming:
                    folder = self._claim(stem, source, digest)
                for earlier in folder.iterdir():
                    if _INCIDENT_FILE.fullmatch(earlier.name):
                        earlier.unlink()
                for path in staging.iterdir():
                    path.replace(folder / path.name)
        except OSError as error:
            raise CuewatchError(f"{self._out / stem}: cannot write the report: {error.strerror}") from error
        return result, folder

    def _claim(self, stem: str, source: str, digest: str) -> Path:
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        untaken = (self._out / name for name in names if name.casefold() not in self._taken)
        folder = next(folder for folder in untaken if _may_replace(folder, source, digest))
        self._taken.add(folder.name.casefold())
        folder.mkdir(exist_ok=True)
        return folder


def _stem(source: str) -> str:
    if is_live(source):
        address = redacted(source).rpartition("://")[2].removeprefix("***@").partition("?")[0]
        stem = re.sub(r"[^\w.-]+", "-", address).strip("-.")[:100]
    else:
        stem = Path(source).stem
    return stem if stem.strip(".") else "input"


def _digest(source: str) -> str:
    """Of a file's content, wherever it lies: all of a small one, and stretches of a large one. A stream has none."""
    try:
        if is_live(source) or not Path(source).is_file():
            return ""
        size = Path(source).stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with Path(source).open("rb") as file:
            for offset in range(0, size, max(_SAMPLE_BYTES, size // _SAMPLES)):
                file.seek(offset)
                digest.update(file.read(_SAMPLE_BYTES))
    except OSError:
        return ""
    return digest.hexdigest()


def _may_replace(folder: Path, source: str, digest: str) -> bool:
    report = folder / REPORT_FILE
    if not report.exists():
        return not folder.is_file()
    if not digest:
        return False
    page = report.read_text(encoding="utf-8", errors="replace")
    if stamp := _STAMP.search(page):
        return stamp[1] == digest
    # Version 0.1 left only the name as typed, which proves the file only if it is absolute and unchanged since.
    heading = _HEADING.search(page)
    named = Path(html.unescape(heading[1]) if heading else "")
    try:
        changed_s = max(named.stat().st_mtime, named.stat().st_ctime)
        return named.is_absolute() and named.samefile(source) and changed_s <= report.stat().st_mtime
    except (OSError, ValueError):
        return False
