"""Checks cameras by fetching one picture from each."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from cuewatch.doctor.finding import Finding
from cuewatch_core.errors import InputError
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.sources import redacted
from cuewatch_services.ingest.probe import probe

# A camera that does not answer takes seconds to give up on.
_AT_ONCE = 16


@dataclass(frozen=True)
class Source:
    camera_id: str
    address: str = field(repr=False)
    set_where: str
    rules: Rules = field(default_factory=Rules)


def configured_cameras(settings: Settings) -> list[Source]:
    return [
        Source(camera.id, source.get_secret_value(), "in the settings file", settings.rules_for(camera))
        for camera in settings.cameras
        for source in (camera.source, camera.analysis_source)
        if source
    ]


def check_cameras(sources: Sequence[Source]) -> Iterator[Finding]:
    with ThreadPoolExecutor(_AT_ONCE) as pool:
        yield from pool.map(_check, sources)


def _check(source: Source) -> Finding:
    subject = f"camera {source.camera_id}"
    try:
        found = probe(source.address, source.rules)
    except InputError as error:
        return Finding.failed(subject, str(error), f"Its source is set {source.set_where}.")
    return Finding(subject, f"{redacted(source.address)} sends {found.codec} at {found.width}x{found.height}")
