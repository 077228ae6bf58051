"""The inputs and their settings. Each job gives its usual size first."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.fleet.footage import crowded, write_stream
from benchmarks.scan import repeat
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.pictures import resized, to_jpeg
from tests.support.video import read_pictures, with_noise, write_video

FPS, SECONDS, VISIT_EVERY_S = 10, 20, 960
THINGS = ("dog", "bicycle", "ladder", "suitcase", "umbrella", "horse", "crowbar", "helmet")


@dataclass(frozen=True)
class Case:
    title: str
    source: Path
    """A video, or a folder of stills."""
    rules: dict[str, Any] = field(default_factory=dict)
    detector: dict[str, Any] = field(default_factory=dict)
    is_camera: bool = True
    """Whether it makes sense as a stream."""

    @property
    def files(self) -> list[Path]:
        return sorted(self.source.iterdir()) if self.source.is_dir() else [self.source]

    @property
    def settings(self) -> dict[str, Any]:
        return {"defaults": self.rules, "detector": self.detector}


@cache
def street(sample: Path) -> tuple[list[np.ndarray], np.ndarray]:
    pictures = read_pictures(sample, count=600)
    return pictures, np.median(pictures[::20], axis=0).astype(np.uint8)


def clip(sample: Path, folder: Path, size_wh: tuple[int, int] = (1280, 720), layers: int = 1) -> Path:
    if (path := folder / f"{size_wh[1]}p-{layers}.mp4").exists():
        return path
    pictures, empty = street(sample)
    moments = (crowded(pictures, now, empty, layers) if layers > 1 else pictures[now] for now in range(FPS * SECONDS))
    return write_stream(path, (cv2.resize(picture, size_wh) for picture in moments), fps=FPS)


def people(sample: Path, folder: Path) -> Iterator[Case]:
    for layers in (2, 17):
        yield Case(f"about {6 * layers} people", clip(sample, folder, layers=layers))


def pixels(sample: Path, folder: Path) -> Iterator[Case]:
    for size_wh in ((1280, 720), (3840, 2160)):
        yield Case(f"{size_wh[1]}p", clip(sample, folder, size_wh))


def zones(sample: Path, folder: Path) -> Iterator[Case]:
    """In 1080p, so that each zone's incidents need clips that cannot be copied."""
    for columns, rows in ((3, 2), (8, 8)):
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        cells = [((square + corner) / (columns, rows)).tolist() for corner in product(range(columns), range(rows))]
        drawn = [{"name": f"z{n}", "rule": "restricted", "polygon": cell} for n, cell in enumerate(cells)]
        yield Case(f"{len(drawn)} zones", clip(sample, folder, (1920, 1080)), {"zones": drawn})


def lines(sample: Path, folder: Path) -> Iterator[Case]:
    for count in (3, 32):
        places = enumerate(np.linspace(0.2, 0.8, count).tolist())
        drawn = [{"name": f"l{n}", "points": [[x, 0], [x, 1]], "alarm": "both"} for n, x in places]
        yield Case(f"{count} lines", clip(sample, folder), {"lines": drawn})


def prompts(sample: Path, folder: Path) -> Iterator[Case]:
    texts = [f"a {colour} {thing}" for colour in ("red", "blue") for thing in THINGS]
    for count in (2, 16):
        yield Case(f"{count} prompts", clip(sample, folder), {"watch_for": texts[:count]})


def hours(sample: Path, folder: Path) -> Iterator[Case]:
    pictures, empty = street(sample)
    second = [with_noise(resized(empty, (384, 288)), seed, sigma=2) for seed in range(5)]
    visit = [resized(picture, (384, 288)) for picture in pictures[:40:2]]
    loop = write_video(folder / "loop.mp4", visit + second * (VISIT_EVERY_S - 4), fps=5, key_every=10)
    for loops in (3, 30):
        video = repeat(loop, folder / f"{loops}-loops.mp4", loops)
        yield Case(f"{loops * VISIT_EVERY_S / 3600:g} quiet hours", video, is_camera=False)


def stills(sample: Path, folder: Path) -> Iterator[Case]:
    """With every cue off and a small detector, since only the bookkeeping could grow with their number."""
    jpeg, rules = to_jpeg(resized(street(sample)[1], (160, 120))), {name: {"enabled": False} for name in cue_names()}
    for count in (1000, 10_000):
        (album := folder / f"{count}-stills").mkdir()
        for number in range(count):
            (album / f"{number}.jpg").write_bytes(jpeg)
        yield Case(f"{count:,} stills", album, {"cues": rules}, {"input_wh": [96, 64]}, is_camera=False)


JOBS: dict[str, Callable[[Path, Path], Iterator[Case]]] = {
    job.__name__: job for job in (people, pixels, zones, lines, prompts, hours, stills)
}
