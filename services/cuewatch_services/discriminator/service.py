"""Turns cue reports into risk and incidents."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from cuewatch_core.messages import Message
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.discriminator.assessment import Assessment
from cuewatch_services.discriminator.incidents import IncidentTracker
from cuewatch_services.discriminator.join import Join, Step

RISK_LIFETIME_S = 10.0


@dataclass
class _Camera:
    id: str
    site: str
    rules: Rules
    join: Join
    incidents: IncidentTracker


class DiscriminatorService:
    consumes: tuple[type, ...] = (CameraConfig, CueReport)

    def __init__(self, reporting_services: Sequence[str], networks: Networks) -> None:
        self._reporting_services = reporting_services
        self._cameras: dict[str, _Camera] = {}

    def handle(self, message: CameraConfig | CueReport) -> Iterator[Message]:
        camera = self._cameras.get(message.camera_id)
        if isinstance(message, CueReport):
            if camera is not None:
                yield from self._judge(camera, camera.join.add(message))
        elif message.removed:
            if camera is not None:
                yield from self._finish(camera)
        elif camera is not None:
            camera.site, camera.rules = message.site, Rules.model_validate_json(message.rules_json)
        else:
            camera_id, rules = message.camera_id, Rules.model_validate_json(message.rules_json)
            join = Join(self._reporting_services)
            self._cameras[camera_id] = _Camera(camera_id, message.site, rules, join, IncidentTracker(camera_id))

    def flush(self) -> Iterator[Message]:
        for camera in list(self._cameras.values()):
            yield from self._finish(camera)

    def _finish(self, camera: _Camera) -> Iterator[Message]:
        del self._cameras[camera.id]
        yield from self._judge(camera, camera.join.drain())
        if incident := camera.incidents.end():
            yield incident

    def _judge(self, camera: _Camera, steps: Iterable[Step]) -> Iterator[Message]:
        for step in steps:
            assessment = Assessment(step, camera.rules)
            yield Risk(
                camera_id=camera.id,
                site=camera.site,
                time_s=step.time_s,
                risk=assessment.risk,
                expires_s=step.time_s + RISK_LIFETIME_S,
                status=step.status,
                cues=step.cues.values(),
            )
            if incident := camera.incidents.update(assessment, camera.site):
                yield incident
