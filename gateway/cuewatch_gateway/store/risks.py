"""Each camera's current risk and its history."""

import math
from collections.abc import Mapping
from typing import Any

from sqlalchemy import ColumnElement, Row, Select, and_, case, select
from sqlalchemy.orm import Session

from cuewatch_core.cues import level_of
from cuewatch_core.faults import FAILING, FAULTS, hide_danger
from cuewatch_core.settings.serving import RetentionSettings
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.tables import CameraRow, LatestRiskRow, RiskPointRow
from cuewatch_gateway.views import CueView, RiskView, Trend, utc

FINE_STEP_S, MINUTE_STEP_S, COARSE_STEP_S = 5, 60, 900
_TREND_MARGIN = 0.5
IS_SEEING = CameraRow.status.in_(("online", "degraded"))


def history_spans_s(retention: RetentionSettings) -> dict[int, float]:
    """How long history is kept at each step."""
    longest_s = retention.history_days * 86400
    return {FINE_STEP_S: min(2 * 3600, longest_s), MINUTE_STEP_S: min(25 * 3600, longest_s), COARSE_STEP_S: longest_s}


def known_risk(now_s: float) -> ColumnElement[Any]:
    return case((and_(IS_SEEING, LatestRiskRow.expires_s > now_s), LatestRiskRow.risk))


def shown_status(now_s: float) -> ColumnElement[Any]:
    """A camera whose analysis is behind is not online, whatever it last said."""
    return case((and_(IS_SEEING, LatestRiskRow.expires_s <= now_s), "degraded"), else_=CameraRow.status)


def from_cameras(*columns: Any) -> Select[Any]:
    return select(*columns).outerjoin_from(CameraRow, LatestRiskRow, LatestRiskRow.camera_id == CameraRow.id)


def current_risks(now_s: float) -> Select[Any]:
    """Rows for `risk_view`."""
    return from_cameras(
        CameraRow.id,
        CameraRow.site,
        shown_status(now_s).label("status"),
        known_risk(now_s).label("risk"),
        CameraRow.faults,
        (IS_SEEING & (LatestRiskRow.expires_s <= now_s)).label("expired"),
        LatestRiskRow.average,
        LatestRiskRow.message,
    )


def _trend(risk: float | None, average: float | None) -> Trend:
    if risk is None or average is None:
        return "unknown"
    return "steady" if abs(risk - average) < _TREND_MARGIN else "rising" if risk > average else "falling"


def fault_reason(name: str) -> str:
    """A newer service may name a fault that we do not know."""
    return FAULTS[name].wording if name in FAULTS else f"It has the fault '{name}'"


def faults_of(row: Row[Any]) -> list[str]:
    """Risk expires a little before the watchdog notices."""
    return [*row.faults, FAILING.name] if row.expired and not hide_danger(row.faults) else list(row.faults)


def risk_view(row: Row[Any]) -> RiskView:
    message = None if row.message is None else Risk.FromString(row.message)
    return RiskView(
        camera_id=row.id,
        site=row.site,
        status=row.status,
        faults=faults_of(row),
        fault_reasons=[fault_reason(name) for name in faults_of(row)],
        time=utc(message.time_s) if message else None,
        expires_at=utc(message.expires_s) if message else None,
        risk=row.risk,
        level=level_of(row.risk),
        trend=_trend(row.risk, row.average),
        cues=[CueView.of(cue) for cue in message.cues] if message and row.risk is not None else [],
    )


def save_latest(database: Database, session: Session, rows: list[dict[str, Any]]) -> None:
    insert = database.insert(LatestRiskRow)
    replaced = {name: insert.excluded[name] for name in rows[0] if name != "camera_id"}
    # In one order, so that two replicas cannot lock each other out.
    ordered = sorted(rows, key=lambda row: row["camera_id"])
    session.connection().execute(insert.on_conflict_do_update(index_elements=["camera_id"], set_=replaced), ordered)


def save_peaks(database: Database, session: Session, peaks: Mapping[tuple[str, float], float]) -> None:
    """Raise the history, at every step, to the given risk of each camera and time."""
    points: dict[tuple[str, int, float], float] = {}
    for (camera_id, time_s), risk in peaks.items():
        for step_s in (FINE_STEP_S, MINUTE_STEP_S, COARSE_STEP_S):
            key = (camera_id, step_s, time_s // step_s * step_s)
            points[key] = max(risk, points.get(key, -math.inf))
    insert = database.insert(RiskPointRow)
    names = ("camera_id", "step_s", "time_s")
    session.connection().execute(
        insert.on_conflict_do_update(
            index_elements=names, set_={"risk": insert.excluded.risk}, where=insert.excluded.risk > RiskPointRow.risk
        ),
        [dict(zip(names, key, strict=True), risk=risk) for key, risk in sorted(points.items())],
    )
