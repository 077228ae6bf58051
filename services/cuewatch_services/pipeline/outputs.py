"""Writes a scan's report, evidence and tracks into a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cuewatch_core.messages import Message
from cuewatch_core.results import ScanResult
from cuewatch_core.v1.incidents_pb2 import EVIDENCE_KIND_CLIP, EVIDENCE_KIND_PICTURE, EVIDENCE_STATE_PARTIAL
from cuewatch_services.pipeline.findings import Findings
from cuewatch_services.pipeline.inputs import REPORT_FILE, TRACKS_FILE
from cuewatch_services.pipeline.mot import MotWriter
from cuewatch_services.pipeline.report import IncidentCard, render_report


class ScanOutput:
    def __init__(self, folder: Path, tracks: MotWriter) -> None:
        self.folder = folder
        self._tracks = tracks

    def hear(self, message: Message) -> None:
        self._tracks.hear(message)

    def write_report(self, result: ScanResult, findings: Findings) -> None:
        cards = []
        for number, incident in enumerate(findings.incidents.values(), start=1):
            picture, clip = (
                findings.evidence.get((incident.id, kind)) for kind in (EVIDENCE_KIND_PICTURE, EVIDENCE_KIND_CLIP)
            )
            names = [
                self._numbered(evidence.key, number) if evidence and evidence.key else None
                for evidence in (picture, clip)
            ]
            partial = clip is not None and clip.state == EVIDENCE_STATE_PARTIAL
            cards.append(IncidentCard(number, findings.view(incident), names[0], names[1], partial))
        (self.folder / REPORT_FILE).write_text(render_report(result, findings.timeline, cards), encoding="utf-8")

    def _numbered(self, key: str, number: int) -> str:
        path = self.folder / key
        return path.replace(path.with_stem(f"incident-{number}")).name


@contextmanager
def open_output(folder: Path) -> Iterator[ScanOutput]:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / TRACKS_FILE).open("w", encoding="ascii") as tracks:
        yield ScanOutput(folder, MotWriter(tracks))
