"""Turns what a user typed into the inputs to scan."""

import os
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from cuewatch_core.errors import InputError
from cuewatch_core.sources import is_live, redacted

_VIDEO = "3gp asf avi dav flv h264 h265 hevc m2ts m4v mjpeg mjpg mkv mov mp4 mpeg mpg mts mxf ogv ts webm wmv 264 265"
_PICTURE = "avif bmp gif heic heif hif jfif jpeg jpg mpo pgm png ppm tif tiff webp"
MEDIA_SUFFIXES = frozenset(f".{suffix}" for suffix in f"{_VIDEO} {_PICTURE}".split())
REPORT_FILE = "report.html"
TRACKS_FILE = "tracks.txt"
EVENTS_SUFFIX = ".events.jsonl"
"""After a video's name, it names the file of its sensors' events."""
_MOST_NAMED = 20


@dataclass(frozen=True)
class Listing:
    sources: list[str]
    skipped: list[str]
    """A sentence for each reason, naming what was left out for it."""


def listing_of(source: str) -> Listing:
    """A folder's videos and pictures, recursively and sorted; anything else as it is."""
    folder = Path(source)
    if is_live(source) or not source or not os.path.isdir(source):  # noqa: PTH112 (Path raises on a name too long)
        return Listing([source], [])
    media: list[Path] = []
    left_out: defaultdict[str, list[Path]] = defaultdict(list)
    for place, folders, files in os.walk(folder, onerror=lambda e: left_out["unreadable"].append(Path(e.filename))):
        is_output = REPORT_FILE in files and TRACKS_FILE in files
        for name in [*folders, *files]:
            path, is_folder = Path(place, name), name in folders
            if reason := _reason_to_skip(path, is_folder=is_folder, is_output=is_output):
                left_out[reason].append(path)
            elif not is_folder and not name.endswith(EVENTS_SUFFIX):
                media.append(path)
        folders[:] = [name for name in folders if not name.startswith(".")]
    skipped = [_sentence(reason, paths, folder) for reason, paths in sorted(left_out.items())]
    if not media:
        raise InputError(". ".join([f"{source}: the folder holds no video or picture", *skipped]))
    return Listing([str(path) for path in sorted(media)], skipped)


def is_picture(source: str) -> bool:
    """By its name."""
    return not is_live(source) and Path(source).suffix[1:].lower() in _PICTURE.split()


def sources_in(source: str) -> list[str]:
    return listing_of(source).sources


def files_in(typed: Iterable[str]) -> list[Path]:
    """The files that a user named, and those in the folders, each once. All must exist: reading can take hours."""
    sources = [source for entry in typed for source in sources_in(entry)]
    if absent := [source for source in sources if not Path(source).is_file()]:
        raise InputError(f"{redacted(absent[0])}: no such file")
    return list({Path(source).resolve(): Path(source) for source in sources}.values())


def _reason_to_skip(path: Path, *, is_folder: bool, is_output: bool) -> str | None:
    if path.name.startswith("."):
        return "hidden"
    if is_folder:
        return "a link to a folder" if path.is_symlink() else None
    if is_output:
        return "an earlier scan's output"
    if path.name.endswith(EVENTS_SUFFIX):
        return None if path.with_name(path.name.removesuffix(EVENTS_SUFFIX)).exists() else "events without their video"
    return None if path.suffix.lower() in MEDIA_SUFFIXES else "not named like a video or picture"


def _sentence(reason: str, paths: list[Path], folder: Path) -> str:
    names = ", ".join(repr(str(path.relative_to(folder))) for path in sorted(paths)[:_MOST_NAMED])
    more = f" and {len(paths) - _MOST_NAMED} more" if len(paths) > _MOST_NAMED else ""
    return f"Skipped as {reason}: {names}{more}"
