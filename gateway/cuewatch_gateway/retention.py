"""Deletes what is past its time, and the oldest evidence when room runs out."""

import structlog
from sqlalchemy import ColumnElement, delete, exists, func, or_, select

from cuewatch_core.evidence_store import EvidenceStore
from cuewatch_core.settings.serving import RetentionSettings
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.events import newest_seq
from cuewatch_gateway.store.evidence import disown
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
    free_bytes: int | None
    """Room left on the disk. A bucket has none to state."""
    full: bool
    """Within the last hour, evidence was deleted early for want of room, or no room could be made."""


def _kept(now_s: float) -> ColumnElement[bool]:
    return or_(IncidentRow.state == "open", func.coalesce(IncidentRow.held_until_s, 0) > now_s)


class Retention:
    def __init__(self, settings: RetentionSettings, database: Database, store: EvidenceStore) -> None:
        self._settings = settings
        self._database = database
        self._store = store
        self._undeleted: list[str] = []
        self._quota_bytes = int(settings.evidence_quota_gb * 1e9)
        self._used_bytes = 0
        self._full_until_s = 0.0

    def storage(self, now_s: float) -> Storage:
        """Usage is that of the last sweep."""
        return Storage(
            used_bytes=self._used_bytes,
            quota_bytes=self._quota_bytes,
            free_bytes=self._store.free_bytes(),
            full=now_s < self._full_until_s,
        )

    def sweep_evidence(self, now_s: float) -> None:
        expiry_s = now_s - self._settings.evidence_hours * 3600
        self._delete_disowned()
        files = self._store.listing()
        with self._database.read() as session:
            recorded = set(session.scalars(select(EvidenceRow.key).where(EvidenceRow.key.is_not(None))))
        # A crash can leave a file that we were never told of.
        self._undeleted += [file.key for file in files if file.key not in recorded and file.modified_s < expiry_s]
        strays = set(self._undeleted)
        sizes = {file.key: file.size for file in files if file.key not in strays}
        self._used_bytes = sum(sizes.values())
        self._delete_disowned()
        while self._erase_oldest(now_s, expiry_s, sizes):
            pass
        if self._is_short_of_room():
            self._report_full(now_s)

    def _delete_disowned(self) -> None:
        """After the commit, so that no writer waits for the store. While it refuses, nothing more is disowned."""
        while self._undeleted:
            self._store.delete(self._undeleted[-1])
            self._undeleted.pop()

    def _is_short_of_room(self, freed_bytes: int = 0) -> bool:
        """`freed_bytes` are disowned, but still on the disk."""
        free_bytes = self._store.free_bytes()
        disk_is_full = free_bytes is not None and free_bytes + freed_bytes < self._settings.min_free_gb * 1e9
        return disk_is_full or self._used_bytes - freed_bytes > self._quota_bytes

    def _erase_oldest(self, now_s: float, expiry_s: float, sizes: dict[str, int]) -> bool:
        """Whether there may be more to erase."""
        kept = exists().where(IncidentRow.id == EvidenceRow.incident_id, _kept(now_s))
        before_s = max(expiry_s, now_s - _FRESH_S) if self._is_short_of_room() else expiry_s
        oldest = select(EvidenceRow).where(EvidenceRow.key.is_not(None), EvidenceRow.stored_s < before_s, ~kept)
        keys, freed_bytes = list[str](), 0
        # In the writers' turn, so that a hold that has been granted is honoured.
        with self._database.write() as session:
            for row in session.scalars(oldest.order_by(EvidenceRow.stored_s).limit(_BATCH)).all():
                if row.stored_s >= expiry_s:
                    if not self._is_short_of_room(freed_bytes):
                        break
                    self._report_full(now_s)
                freed_bytes += sizes.get(row.key or "", 0)
                keys += disown(row)
        self._undeleted += keys
        self._delete_disowned()
        self._used_bytes -= freed_bytes
        return len(keys) == _BATCH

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
        keys: list[str] = []
        with self._database.write() as session:
            ids = session.scalars(old.where(~_kept(now_s)).limit(_BATCH)).all()
            for row in session.scalars(select(EvidenceRow).where(EvidenceRow.incident_id.in_(ids))).all():
                keys += disown(row)
                session.delete(row)
            session.execute(delete(IncidentRow).where(IncidentRow.id.in_(ids)))
        for key in keys:
            self._store.delete(key)
        return len(ids) == _BATCH
