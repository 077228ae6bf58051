"""Runs a file through the product's own ingest and detector, so that training sees what the services will see."""

from collections.abc import Iterator
from pathlib import Path

from cuewatch_core.messages import Regions
from cuewatch_core.settings import Rules
from cuewatch_services.detector.service import DetectorService
from cuewatch_services.ingest.recording import open_recording
from cuewatch_services.pipeline.wiring import camera_config
from cuewatch_training.recipes import Job

CAMERA_ID = "replay"


def regions_of(path: Path, job: Job) -> Iterator[Regions]:
    detector = DetectorService(job.settings.detector, (), job.networks)
    list(detector.handle(camera_config(CAMERA_ID, Rules())))
    with open_recording(str(path)) as recording:
        for frame in recording.frames(CAMERA_ID, job.settings.ingest):
            yield from (message for message in detector.handle(frame) if isinstance(message, Regions))
