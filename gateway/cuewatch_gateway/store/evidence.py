"""Which file holds an incident's picture or clip."""

from pathlib import Path, PurePath

from sqlalchemy.orm import Session

from cuewatch_gateway.store.tables import EvidenceRow

BLURRED_CLIP = "blurred_clip"
"""The kind of our own copy of a clip, kept because it is slow to make."""


def evidence_file(session: Session, evidence_dir: Path, incident_id: str, kind: str) -> Path | None:
    row = session.get(EvidenceRow, (incident_id, kind))
    return evidence_dir / row.key if row and row.key and (evidence_dir / row.key).is_file() else None


def erase(evidence_dir: Path, row: EvidenceRow) -> None:
    if row.key:
        (evidence_dir / row.key).unlink(missing_ok=True)
    row.state, row.key = "deleted", None


def save_evidence(session: Session, evidence_dir: Path, new: EvidenceRow) -> bool:
    """Whether the incident now shows another state. A failure to write a newer file leaves the older one in use."""
    if new.key and (PurePath(new.key).is_absolute() or ".." in PurePath(new.key).parts):
        raise ValueError("the key leads out of the evidence folder")
    old = session.get(EvidenceRow, (new.incident_id, new.kind))
    if old and not new.key:
        return False
    changed = old is None or old.state != new.state
    if old and old.key != new.key:
        erase(evidence_dir, old)
    if new.kind == "clip" and (outdated := session.get(EvidenceRow, (new.incident_id, BLURRED_CLIP))):
        erase(evidence_dir, outdated)
    session.merge(new)
    return changed
