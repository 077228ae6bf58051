"""Training collects its examples through the product's own ingest and detector, to see what the services will see."""

from collections.abc import Iterator
from pathlib import Path

from cuewatch_core.messages import Frame, Regions
from cuewatch_core.settings import Rules
from cuewatch_services.pipeline import replay
from cuewatch_training.recipes import Job


def frames_of(path: Path, job: Job) -> Iterator[Frame]:
    return replay.frames_of(path, job.settings.defaults, job.settings)


def regions_of(path: Path, job: Job) -> Iterator[Regions]:
    for messages in replay.replay(frames_of(path, job), Rules(), job.settings, job.networks, readers=()):
        yield from (message for message in messages if isinstance(message, Regions))
