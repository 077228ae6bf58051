"""Records a file's cues with the product's own services, and plays cues through the real discriminator."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from cuewatch_core.bus import LocalBus
from cuewatch_core.errors import InputError
from cuewatch_core.messages import Message
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.sources import redacted
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_core.v1.incidents_pb2 import Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_core.watching import watched_between
from cuewatch_services.discriminator.band import Fusion
from cuewatch_services.discriminator.service import DiscriminatorService
from cuewatch_services.ingest.media_file import open_media_file
from cuewatch_services.pipeline.inputs import sources_in
from cuewatch_services.pipeline.wiring import analysis_services, camera_config
from cuewatch_training.replay import CAMERA_ID

_SERVICE = "all"


def files_in(typed: Iterable[str]) -> list[Path]:
    """The files that a user named, and those in the folders, each once. All must exist: reading can take hours."""
    sources = [source for entry in typed for source in sources_in(entry)]
    if absent := [source for source in sources if not Path(source).is_file()]:
        raise InputError(f"{redacted(absent[0])}: no such file")
    return list({Path(source).resolve(): Path(source) for source in sources}.values())


def record(path: Path, rules: Rules, settings: Settings, networks: Networks) -> Iterator[CueReport]:
    """One report for each step, holding the cues of every service."""
    heard: list[Message] = []
    services = [one for one in analysis_services(settings, networks) if not isinstance(one, DiscriminatorService)]
    bus = LocalBus(services, heard.append)
    bus.publish(camera_config(CAMERA_ID, rules))
    with open_media_file(str(path)) as recording:
        for frame in recording.frames(CAMERA_ID, settings.ingest, rotate=rules.rotate):
            heard.clear()
            bus.publish(frame)
            if reports := [message for message in heard if isinstance(message, CueReport)]:
                reports[0].cues.extend(cue for report in reports[1:] for cue in report.cues)
                reports[0].faults[:] = sorted({name for report in reports for name in report.faults})
                reports[0].service = _SERVICE
                yield reports[0]


def judge(
    reports: Iterable[CueReport], rules: Rules, networks: Networks, fusion: Fusion | None = None
) -> Iterator[Message]:
    service = DiscriminatorService([_SERVICE], networks, fusion)
    yield from service.handle(camera_config(CAMERA_ID, rules))
    for report in reports:
        yield from service.handle(report)
    yield from service.flush()


@dataclass(frozen=True)
class Playback:
    risks: list[Risk]
    """The steps at which risk was known."""
    incidents: list[Incident]
    watched_s: float

    @classmethod
    def of(cls, messages: Iterable[Message]) -> "Playback":
        heard = list(messages)
        incidents = {message.id: message for message in heard if isinstance(message, Incident)}
        risks = [message for message in heard if isinstance(message, Risk)]
        watched_s = sum(watched_between(*pair)[0] for pair in pairwise(risks))
        return cls([one for one in risks if one.HasField("risk")], list(incidents.values()), watched_s)

    @property
    def peak_risk(self) -> float:
        return max((message.risk for message in self.risks), default=0.0)

    @property
    def duration_s(self) -> float:
        return self.risks[-1].time_s - self.risks[0].time_s if self.risks else 0.0

    def cue_peak(self, name: str) -> float:
        return max((cue.score for message in self.risks for cue in message.cues if cue.name == name), default=0.0)
