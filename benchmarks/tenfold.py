"""Scans inputs of the usual size and of ten times it, to see that time and memory grow no faster than the job.

python -m benchmarks.tenfold out/vtest.avi [JOB...]

Each is one `cuewatch scan --out`, so start-up and the report are included. Stills have every cue off and a small
detector, since only the bookkeeping could grow with their number.
"""

import json
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from benchmarks.fleet.footage import crowded, write_stream
from benchmarks.scan import measured, repeat
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.pictures import resized, to_jpeg
from tests.support.video import read_pictures, with_noise, write_video

FPS, SECONDS, VISIT_EVERY_S = 10, 20, 960
THINGS = ("dog", "bicycle", "ladder", "suitcase", "umbrella", "horse", "crowbar", "helmet")
Case = tuple[str, Path, dict[str, Any]]
"""A name, the input and its settings."""


@cache
def street(sample: Path) -> tuple[list[np.ndarray], np.ndarray]:
    pictures = read_pictures(sample, count=600)
    return pictures, np.median(pictures[::20], axis=0).astype(np.uint8)


def clip(sample: Path, path: Path, size_wh: tuple[int, int] = (1280, 720), layers: int = 1) -> Path:
    pictures, empty = street(sample)
    moments = (crowded(pictures, now, empty, layers) if layers > 1 else pictures[now] for now in range(FPS * SECONDS))
    return write_stream(path, (cv2.resize(picture, size_wh) for picture in moments), fps=FPS)


def people(sample: Path, folder: Path) -> Iterator[Case]:
    for layers in (2, 17):
        yield f"about {6 * layers} people", clip(sample, folder / "people.mp4", layers=layers), {}


def pixels(sample: Path, folder: Path) -> Iterator[Case]:
    for size_wh in ((1280, 720), (3840, 2160)):
        yield f"{size_wh[1]}p", clip(sample, folder / "pixels.mp4", size_wh), {}


def zones(sample: Path, folder: Path) -> Iterator[Case]:
    video = clip(sample, folder / "zones.mp4")
    for columns, rows in ((3, 2), (8, 8)):
        square = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
        cells = [((square + corner) / (columns, rows)).tolist() for corner in product(range(columns), range(rows))]
        drawn = [{"name": f"z{n}", "rule": "restricted", "polygon": cell} for n, cell in enumerate(cells)]
        yield f"{len(drawn)} zones", video, {"defaults": {"zones": drawn}}


def prompts(sample: Path, folder: Path) -> Iterator[Case]:
    video, texts = clip(sample, folder / "prompts.mp4"), [f"a {a} {b}" for a in ("red", "blue") for b in THINGS]
    for count in (2, 16):
        yield f"{count} prompts", video, {"defaults": {"watch_for": texts[:count]}}


def hours(sample: Path, folder: Path) -> Iterator[Case]:
    pictures, empty = street(sample)
    second = [with_noise(resized(empty, (384, 288)), seed, sigma=2) for seed in range(5)]
    visit = [resized(picture, (384, 288)) for picture in pictures[:40:2]]
    loop = write_video(folder / "loop.mp4", visit + second * (VISIT_EVERY_S - 4), fps=5, key_every=10)
    for loops in (3, 30):
        yield f"{loops * VISIT_EVERY_S / 3600:g} quiet hours", repeat(loop, folder / "hours.mp4", loops), {}


def stills(sample: Path, folder: Path) -> Iterator[Case]:
    jpeg = to_jpeg(resized(street(sample)[1], (160, 120)))
    (album := folder / "stills").mkdir()
    settings = {
        "detector": {"input_wh": [96, 64]},
        "defaults": {"cues": {name: {"enabled": False} for name in cue_names()}},
    }
    for count in (1000, 10_000):
        for number in range(count):
            (album / f"{number}.jpg").write_bytes(jpeg)
        yield f"{count:,} stills", album, settings


JOBS: dict[str, Callable[[Path, Path], Iterator[Case]]] = {
    job.__name__: job for job in (people, pixels, zones, prompts, hours, stills)
}


def main(sample: Path, names: list[str]) -> None:
    for name in names or JOBS:
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            for number, (title, source, settings) in enumerate(JOBS[name](sample, folder)):
                (config := folder / "settings.yaml").write_text(json.dumps(settings), encoding="utf-8")
                measured("models", "prepare", "--config", config)
                out = folder / f"out-{number}"
                wall_s, cpu_s, peak_mb = measured("scan", source, "--config", config, "--json", "--out", out)
                print(f"| {title} | {wall_s:.1f} s | {cpu_s:.1f} CPU s | {peak_mb:.0f} MB |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:])
