"""Snoozes silence alerts and the console's sound. Incidents are recorded all the same."""

from sqlalchemy import or_, select
from sqlalchemy.orm import Session

from cuewatch_gateway.store.tables import SnoozeRow


def is_snoozed(session: Session, *, site: str, camera_id: str | None, kind: str, now_s: float) -> bool:
    wanted = ((SnoozeRow.site, site), (SnoozeRow.camera_id, camera_id), (SnoozeRow.kind, kind))
    matches = (or_(column.is_(None), column == value) for column, value in wanted)
    return session.scalar(select(SnoozeRow.id).where(SnoozeRow.until_s > now_s, *matches)) is not None
