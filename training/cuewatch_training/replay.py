"""Runs a file through the product's own ingest and detector, so that training sees what the services will see."""

from collections.abc import Iterator
from pathlib import Path

from cuewatch_core.messages import Frame, Regions
from cuewatch_core.settings import Rules
from cuewatch_services.detector.service import DetectorService
from cuewatch_services.ingest.media_file import open_media_file
from cuewatch_services.pipeline.wiring import camera_config
from cuewatch_training.recipes import Job

CAMERA_ID = "replay"


def frames_of(path: Path, job: Job) -> Iterator[Frame]:
    with open_media_file(str(path)) as recording:
        yield from recording.frames(CAMERA_ID, job.settings.ingest, rotate=job.settings.defaults.rotate)


def regions_of(path: Path, job: Job) -> Iterator[Regions]:
    detector = DetectorService(job.settings.detector, (), job.networks)
    list(detector.handle(camera_config(CAMERA_ID, Rules())))
    for frame in frames_of(path, job):
        yield from (message for message in detector.handle(frame) if isinstance(message, Regions))
