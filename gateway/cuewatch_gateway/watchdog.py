"""Notices what analysis cannot report, because it is gone: silent cameras, and incidents that nobody will close."""

from sqlalchemy import exists, func, select
from sqlalchemy.orm import Session

from cuewatch_core.cues import MEDIUM_RISK
from cuewatch_gateway.store.cameras import change_status
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.incidents import interrupt
from cuewatch_gateway.store.risks import FINE_STEP_S, from_cameras
from cuewatch_gateway.store.tables import CameraRow, IncidentRow, LatestRiskRow, RiskPointRow

SILENT_S = 30
"""Risk comes at least every 5 s."""
ABANDONED_S = 90
"""Analysis itself ends an incident after 60 s without its cues."""


class Watchdog:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._listening_since_s: float | None = None

    def check(self, now_s: float) -> None:
        # Silence while we were down, or could not reach the database, says nothing about a camera.
        since_s, self._listening_since_s = self._listening_since_s or now_s, None
        with self._database.write() as session:
            if now_s - since_s >= SILENT_S:
                silent = from_cameras(CameraRow).where(
                    CameraRow.status != "offline",
                    func.coalesce(LatestRiskRow.heard_s, CameraRow.status_since_s) < now_s - SILENT_S,
                )
                for camera in session.scalars(silent).all():
                    change_status(session, camera, "offline")
            if now_s - since_s >= ABANDONED_S:
                self._interrupt_abandoned(session, now_s - ABANDONED_S)
        self._listening_since_s = since_s

    @staticmethod
    def _interrupt_abandoned(session: Session, before_s: float) -> None:
        """A long incident may go without revisions, but then its camera's history shows a raised risk."""
        raised = exists().where(
            RiskPointRow.camera_id == IncidentRow.camera_id,
            RiskPointRow.step_s == FINE_STEP_S,
            RiskPointRow.time_s > before_s,
            RiskPointRow.risk >= MEDIUM_RISK,
        )
        abandoned = select(IncidentRow).where(IncidentRow.state == "open", IncidentRow.heard_s < before_s, ~raised)
        for incident in session.scalars(abandoned).all():
            interrupt(session, incident)

    def interrupt_all(self) -> None:
        """For analysis that starts afresh, and so knows nothing of the incidents that it left open."""
        with self._database.write() as session:
            for incident in session.scalars(select(IncidentRow).filter_by(state="open")).all():
                interrupt(session, incident)
