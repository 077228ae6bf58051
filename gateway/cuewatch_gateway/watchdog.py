"""Notices what analysis cannot report, because it is gone: silent cameras, and incidents that nobody will close."""

from sqlalchemy import ColumnElement, func, select
from sqlalchemy.orm import Session

from cuewatch_core.faults import FAILING, hide_danger
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.incidents import interrupt
from cuewatch_gateway.store.risks import IS_SEEING, from_cameras
from cuewatch_gateway.store.status import change_status
from cuewatch_gateway.store.tables import CameraRow, IncidentRow, LatestRiskRow

SILENT_S = 30
"""Risk comes at least every 5 s."""
ABANDONED_S = 90
"""Analysis repeats an open incident every 10 s, and itself ends one after 60 s without its cues."""


class Watchdog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listening_since_s: float | None = None

    def check(self, now_s: float) -> None:
        # Silence while we were down, or could not reach the database, says nothing about a camera.
        since_s, self._listening_since_s = self._listening_since_s or now_s, None
        with self._database.write() as session:
            if now_s - since_s >= SILENT_S:
                expired = from_cameras(CameraRow).where(IS_SEEING, LatestRiskRow.expires_s <= now_s)
                for camera in session.scalars(expired.where(LatestRiskRow.heard_s >= now_s - SILENT_S)).all():
                    if not hide_danger(camera.faults):
                        change_status(session, camera, "degraded", [*camera.faults, FAILING.name])
                silent = from_cameras(CameraRow).where(
                    CameraRow.status != "offline",
                    func.coalesce(LatestRiskRow.heard_s, CameraRow.status_since_s) < now_s - SILENT_S,
                )
                for camera in session.scalars(silent).all():
                    change_status(session, camera, "offline")
            if now_s - since_s >= ABANDONED_S:
                _interrupt_open(session, IncidentRow.heard_s < now_s - ABANDONED_S)
        self._listening_since_s = since_s

    def interrupt_all(self) -> None:
        """For analysis that starts afresh, and so knows nothing of the incidents that it left open."""
        with self._database.write() as session:
            _interrupt_open(session)


def _interrupt_open(session: Session, *conditions: ColumnElement[bool]) -> None:
    for incident in session.scalars(select(IncidentRow).filter_by(state="open").where(*conditions)).all():
        interrupt(session, incident)
