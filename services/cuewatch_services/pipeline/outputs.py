"""Writes a scan's report into its folder, and numbers the evidence there."""

from pathlib import Path

from cuewatch_core.results import ScanResult
from cuewatch_core.v1.incidents_pb2 import EVIDENCE_KIND_CLIP, EVIDENCE_KIND_PICTURE, EVIDENCE_STATE_PARTIAL
from cuewatch_services.pipeline.findings import Findings
from cuewatch_services.pipeline.inputs import REPORT_FILE
from cuewatch_services.pipeline.report import IncidentCard, render_report


def write_report(folder: Path, result: ScanResult, findings: Findings) -> None:
    cards = []
    for number, incident in enumerate(findings.incidents.values(), start=1):
        picture, clip = (
            findings.evidence.get((incident.id, kind)) for kind in (EVIDENCE_KIND_PICTURE, EVIDENCE_KIND_CLIP)
        )
        names = [_numbered(folder / one.key, number) if one and one.key else None for one in (picture, clip)]
        partial = clip is not None and clip.state == EVIDENCE_STATE_PARTIAL
        cards.append(IncidentCard(number, findings.view(incident), names[0], names[1], partial))
    (folder / REPORT_FILE).write_text(render_report(result, findings.timeline, cards), encoding="utf-8")


def _numbered(path: Path, number: int) -> str:
    return path.replace(path.with_stem(f"incident-{number}")).name
