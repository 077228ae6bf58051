"""Claims released alerts and records what became of them. A claim is a lease, so a crash only delays an alert."""

from collections.abc import Collection

import structlog
from sqlalchemy import delete, exists, or_, select, update
from sqlalchemy.orm import Session, aliased

from cuewatch_core.settings.alerts import AlertSettings
from cuewatch_gateway.alerts.channels import DeliveryError
from cuewatch_gateway.store.tables import EvidenceRow, OutboxRow

log = structlog.get_logger()

LEASE_S = 60
LONGEST_PAUSE_S = 60
KEPT_S = 31 * 86400


def sendable_targets(session: Session, now_s: float) -> set[str]:
    due = select(OutboxRow.target).filter_by(state="pending").where(OutboxRow.due_s <= now_s)
    return set(session.scalars(due.distinct()))


def next_for(session: Session, settings: AlertSettings, target: str, now_s: float) -> OutboxRow | None:
    """Fresh alerts go ahead of those that have failed, so that one which is always refused blocks no other."""
    due = select(OutboxRow).filter_by(state="pending", target=target).where(OutboxRow.due_s <= now_s)
    # But "back online" must not overtake "offline".
    earlier = aliased(OutboxRow)
    overtakes = exists().where(
        earlier.state == "pending",
        earlier.target == target,
        earlier.site == OutboxRow.site,
        earlier.incident_id.is_(None),
        earlier.refused == "",
        earlier.id < OutboxRow.id,
    )
    due = due.where(OutboxRow.incident_id.is_not(None) | ~overtakes)
    if settings.targets[target].wants_picture:
        pictured = exists().where(EvidenceRow.incident_id == OutboxRow.incident_id, EvidenceRow.kind == "picture")
        waited = OutboxRow.created_s <= now_s - settings.picture_wait_s
        due = due.where(or_(OutboxRow.incident_id.is_(None), waited, pictured))
    return session.scalar(due.order_by(OutboxRow.attempts, OutboxRow.id).limit(1))


def claim(session: Session, settings: AlertSettings, targets: Collection[str], now_s: float) -> list[OutboxRow]:
    rows = [row for target in targets if (row := next_for(session, settings, target, now_s))]
    for row in rows:
        row.attempts, row.due_s = row.attempts + 1, now_s + LEASE_S
    return rows


def settle(session: Session, claimed: OutboxRow, error: DeliveryError | None, now_s: float) -> None:
    change = update(OutboxRow).filter_by(id=claimed.id, state="pending")
    if error is None:
        session.execute(change.values(state="sent", sent_s=now_s, error=None))
        return
    if str(error) != claimed.error:
        log.warning("alert not delivered; it will be tried again", target=claimed.target, cause=str(error))
    due_s = now_s + min(2 ** (claimed.attempts - 1), LONGEST_PAUSE_S)
    session.execute(change.values(due_s=due_s, error=str(error), refused=error.refused or claimed.refused))


def tidy(session: Session, settings: AlertSettings, now_s: float) -> None:
    """An alert is given up only once it has been tried, or if its target is no longer in the settings."""
    hopeless = (
        select(OutboxRow)
        .filter_by(state="pending")
        .where(OutboxRow.released_s < now_s - settings.give_up_hours * 3600)
        .where(OutboxRow.error.is_not(None) | OutboxRow.target.not_in(settings.targets))
    )
    for row in session.scalars(hopeless).all():
        row.state = "failed"
        log.error("alert given up", target=row.target, title=row.title, cause=row.error or "no such target")
    finished = OutboxRow.state.not_in(("waiting", "pending"))
    session.execute(delete(OutboxRow).where(OutboxRow.created_s < now_s - KEPT_S, finished))
