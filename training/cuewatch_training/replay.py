"""Training collects its examples through the product's own ingest and detector, to see what the services will see."""

import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import TypeVar

from cuewatch_core.digests import file_digest
from cuewatch_core.messages import HEARTBEAT_S, SAMPLE_FPS, STEP_S, Frame, Regions
from cuewatch_core.settings import Rules
from cuewatch_services.pipeline import replay
from cuewatch_training.recipes import Job

Result = TypeVar("Result")
_READING = ("decoding", "dozing", "gate", "glimpse", "health", "media_file", "opening", "overlay", "photos", "sampler")
TRACKING_CODE = (
    *(f"ingest/{name}.py" for name in _READING),
    *(f"{name}.py" for name in ("change", "objects", "pacing", "pictures")),
    "detector/*.py",
)
_SHAPE = SAMPLE_FPS, STEP_S, HEARTBEAT_S, [field.name for field in (*fields(Frame), *fields(Regions))]


def frames_of(path: Path, job: Job) -> Iterator[Frame]:
    return replay.frames_of(path, job.settings.defaults, job.settings)


def _kept(path: Path, job: Job) -> Path:
    return job.cached("regions", file_digest(path), _SHAPE, code=TRACKING_CODE)


def tracks_of(path: Path, job: Job) -> Iterable[Regions]:
    """For a reader that needs no pixels, so that a second reading costs nothing."""
    file = _kept(path, job)
    return pickle.loads(file.read_bytes()) if file.exists() else regions_of(path, job)


def regions_of(path: Path, job: Job) -> Iterator[Regions]:
    """Tracks are kept on disk, so a second reading costs only the decoding."""
    file = _kept(path, job)
    if file.exists():
        for frame, known in zip(frames_of(path, job), pickle.loads(file.read_bytes()), strict=True):
            yield replace(known, frame=replace(known.frame, rgb=frame.rgb))
        return
    without_pixels = []
    for messages in replay.replay(frames_of(path, job), Rules(), job.settings, job.networks, readers=()):
        for regions in (message for message in messages if isinstance(message, Regions)):
            without_pixels.append(replace(regions, frame=replace(regions.frame, rgb=None)))
            yield regions
    kept(file, lambda: without_pixels)


def kept(file: Path, make: Callable[[], Result]) -> Result:
    """What `make` gives, which is called only if the file does not hold it yet."""
    if not file.exists():
        partial = file.with_suffix(f".{os.getpid()}.partial")
        partial.write_bytes(pickle.dumps(make()))
        partial.replace(file)
    result: Result = pickle.loads(file.read_bytes())
    return result
