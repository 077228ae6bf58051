"""Turns what a user typed into the inputs to scan, and names each one's output folder."""

import re
from pathlib import Path

from cuewatch_core.errors import InputError
from cuewatch_core.sources import is_live, redacted

_VIDEO = "3gp asf avi dav flv h264 h265 hevc m2ts m4v mjpeg mjpg mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv 264 265"
_PICTURE = "avif bmp gif jfif jpeg jpg pgm png ppm tif tiff webp"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO} {_PICTURE}".split())
REPORT_FILE = "report.html"


def sources_in(source: str) -> list[str]:
    """A folder's videos and pictures, recursively and sorted; anything else as it is."""
    folder = Path(source)
    if is_live(source) or not source or not folder.is_dir():
        return [source]
    everything = [path for path in folder.rglob("*") if not _is_hidden(path.relative_to(folder))]
    # An earlier scan's clips are not footage.
    outputs = {path.parent for path in everything if path.name == "tracks.txt" and path.with_name(REPORT_FILE).exists()}
    media = [path for path in everything if path.suffix.lower() in MEDIA_SUFFIXES and path.parent not in outputs]
    if not media:
        raise InputError(f"{source}: the folder holds no video or picture")
    return [str(path) for path in sorted(media) if not path.is_dir()]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith(".") for part in path.parts)


class OutputFolders:
    """Gives each input `<out>/<stem>`, and a numbered one where two inputs share a stem."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self._taken: set[str] = set()

    def claim(self, source: str) -> Path:
        if is_live(source):
            address = redacted(source).rpartition("://")[2].removeprefix("***@").partition("?")[0]
            stem = re.sub(r"[^\w.-]+", "-", address).strip("-.")[:100]
        else:
            stem = Path(source).stem
        stem = stem if stem.strip(".") else "input"
        name, number = stem, 1
        while name.casefold() in self._taken:
            number += 1
            name = f"{stem}-{number}"
        self._taken.add(name.casefold())
        return self._out / name
