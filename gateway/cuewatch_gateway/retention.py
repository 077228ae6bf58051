"""Deletes what is past its time, and the oldest evidence when room runs out."""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from os import stat_result
from pathlib import Path

import structlog
from sqlalchemy import ColumnElement, delete, exists, func, or_, select

from cuewatch_core.settings.serving import RetentionSettings
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.events import newest_seq
from cuewatch_gateway.store.evidence import erase
from cuewatch_gateway.store.risks import history_spans_s
from cuewatch_gateway.store.tables import (
    AuditRow,
    CameraRow,
    EventRow,
    EvidenceRow,
    IncidentRow,
    LoginRow,
    RiskPointRow,
    SnoozeRow,
)
from cuewatch_gateway.views import View

log = structlog.get_logger()

DAY_S = 86400
EVENT_DAYS = 7
_FRESH_S = 60
"""Evidence this new may still be needed by an alert."""
_BATCH = 500


class Storage(View):
    used_bytes: int
    quota_bytes: int
    free_bytes: int
    """Room left on the disk."""
    full: bool
    """Within the last hour, evidence was deleted early for want of room, or no room could be made."""


def _kept(now_s: float) -> ColumnElement[bool]:
    return or_(IncidentRow.state == "open", func.coalesce(IncidentRow.held_until_s, 0) > now_s)


class Retention:
    def __init__(self, settings: RetentionSettings, database: Database, evidence_dir: Path) -> None:
        self._settings = settings
        self._database = database
        self._evidence_dir = evidence_dir
        self._quota_bytes = int(settings.evidence_quota_gb * 1e9)
        self._used_bytes = 0
        self._full_until_s = 0.0

    def storage(self, now_s: float) -> Storage:
        """Usage is that of the last sweep."""
        return Storage(
            used_bytes=self._used_bytes,
            quota_bytes=self._quota_bytes,
            free_bytes=shutil.disk_usage(self._evidence_dir).free,
            full=now_s < self._full_until_s,
        )

    def sweep_evidence(self, now_s: float) -> None:
        expiry_s = now_s - self._settings.evidence_hours * 3600
        files = dict(self._files())
        with self._database.read() as session:
            recorded = set(session.scalars(select(EvidenceRow.key).where(EvidenceRow.key.is_not(None))))
        # A crash can leave a file that we were never told of.
        for key in [key for key, file in files.items() if key not in recorded and file.st_mtime < expiry_s]:
            (self._evidence_dir / key).unlink(missing_ok=True)
            del files[key]
        sizes = {key: file.st_size for key, file in files.items()}
        self._used_bytes = sum(sizes.values())
        while self._erase_oldest(now_s, expiry_s, sizes):
            pass
        if self._is_short_of_room():
            self._report_full(now_s)

    def _files(self) -> Iterator[tuple[str, stat_result]]:
        for path in self._evidence_dir.rglob("*"):
            # Ingest renames files as it finishes them.
            with suppress(FileNotFoundError):
                if path.is_file():
                    yield path.relative_to(self._evidence_dir).as_posix(), path.stat()

    def _is_short_of_room(self) -> bool:
        free_bytes = shutil.disk_usage(self._evidence_dir).free
        return self._used_bytes > self._quota_bytes or free_bytes < self._settings.min_free_gb * 1e9

    def _erase_oldest(self, now_s: float, expiry_s: float, sizes: dict[str, int]) -> bool:
        """Whether there may be more to erase."""
        kept = exists().where(IncidentRow.id == EvidenceRow.incident_id, _kept(now_s))
        before_s = max(expiry_s, now_s - _FRESH_S) if self._is_short_of_room() else expiry_s
        oldest = select(EvidenceRow).where(EvidenceRow.key.is_not(None), EvidenceRow.stored_s < before_s, ~kept)
        # In the writers' turn, so that a hold that has been granted is honoured.
        with self._database.write() as session:
            rows = session.scalars(oldest.order_by(EvidenceRow.stored_s).limit(_BATCH)).all()
            for row in rows:
                if row.stored_s >= expiry_s:
                    if not self._is_short_of_room():
                        return False
                    self._report_full(now_s)
                self._used_bytes -= sizes.get(row.key or "", 0)
                erase(self._evidence_dir, row)
        return len(rows) == _BATCH

    def _report_full(self, now_s: float) -> None:
        if now_s >= self._full_until_s:
            log.warning("evidence storage is full: the oldest evidence that is not held is deleted early")
        self._full_until_s = now_s + 3600

    def sweep_records(self, now_s: float) -> None:
        settings = self._settings
        with self._database.write(in_turn=False) as session:
            for step_s, span_s in history_spans_s(settings).items():
                # Naming the cameras lets the primary key find the rows.
                old = (RiskPointRow.camera_id.in_(select(CameraRow.id)), RiskPointRow.time_s < now_s - span_s - step_s)
                session.execute(delete(RiskPointRow).where(RiskPointRow.step_s == step_s, *old))
            # The newest event stays, to show how far the log had got.
            old_events = (EventRow.time_s < now_s - EVENT_DAYS * DAY_S, EventRow.seq < newest_seq(session))
            session.execute(delete(EventRow).where(*old_events))
            session.execute(delete(AuditRow).where(AuditRow.time_s < now_s - settings.audit_days * DAY_S))
            session.execute(delete(LoginRow).where(LoginRow.expires_s < now_s))
            session.execute(delete(SnoozeRow).where(SnoozeRow.until_s < now_s))
        while self._delete_old_incidents(now_s):
            pass

    def _delete_old_incidents(self, now_s: float) -> bool:
        old = select(IncidentRow.id).where(IncidentRow.start_s < now_s - self._settings.incident_days * DAY_S)
        with self._database.write() as session:
            ids = session.scalars(old.where(~_kept(now_s)).limit(_BATCH)).all()
            for row in session.scalars(select(EvidenceRow).where(EvidenceRow.incident_id.in_(ids))).all():
                erase(self._evidence_dir, row)
                session.delete(row)
            session.execute(delete(IncidentRow).where(IncidentRow.id.in_(ids)))
        return len(ids) == _BATCH
