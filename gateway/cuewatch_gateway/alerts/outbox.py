"""Each target's queue of released alerts: which goes next, and what became of it.

Alerts go one at a time and in order, so only the first is tried while a target is down. A claim is a lease, so a
crash only delays an alert.
"""

import uuid
from collections.abc import Collection

import structlog
from sqlalchemy import ColumnElement, Select, delete, exists, func, or_, select, tuple_, update
from sqlalchemy.orm import Session, aliased

from cuewatch_core.settings.alerts import AlertSettings
from cuewatch_gateway.alerts.channels import DeliveryError
from cuewatch_gateway.store.tables import EvidenceRow, IncidentRow, OutboxRow

log = structlog.get_logger()

LEASE_S = 60
"""Longer than a channel takes to end, or to report a slow receipt."""
LONGEST_PAUSE_S = 60
KEPT_S = 31 * 86400
SUSPECT_AFTER = 5
"""When a receiver has refused an alert, or left it unanswered, this often, the fault may be in the alert."""
_ORDER = (OutboxRow.released_s, OutboxRow.id)


def _pending(target: str) -> ColumnElement[bool]:
    return (OutboxRow.state == "pending") & (OutboxRow.target == target)


def _before(row: OutboxRow) -> ColumnElement[bool]:
    return _pending(row.target) & (tuple_(*_ORDER) < (row.released_s, row.id))


def _queue(target: str, *, aside: bool) -> Select[OutboxRow]:
    # Whatever has been set aside, "back online" must not overtake "offline".
    earlier = aliased(OutboxRow)
    overtakes = exists().where(
        earlier.state == "pending",
        earlier.target == target,
        earlier.site == OutboxRow.site,
        earlier.incident_id.is_(None),
        earlier.error.is_not(None),
        earlier.refused == "",
        earlier.id < OutboxRow.id,
    )
    in_turn = OutboxRow.incident_id.is_not(None) | ~overtakes
    return select(OutboxRow).where(_pending(target), OutboxRow.aside == aside, in_turn)


def _awaits_picture(session: Session, settings: AlertSettings, row: OutboxRow, now_s: float) -> bool:
    return bool(
        row.incident_id
        and settings.targets[row.target].wants_picture
        and now_s < row.created_s + settings.picture_wait_s
        and session.get(EvidenceRow, (row.incident_id, "picture")) is None
    )


def _next_for(
    session: Session, settings: AlertSettings, target: str, now_s: float, newest_s: float
) -> OutboxRow | None:
    first = session.scalar(_queue(target, aside=False).order_by(*_ORDER).limit(1))
    # A new alert ends the pause, or it could wait a minute for a target that is back.
    if first and (first.due_s <= now_s or newest_s > (first.tried_s or now_s)):
        return None if _awaits_picture(session, settings, first, now_s) else first
    return session.scalar(_queue(target, aside=True).where(OutboxRow.due_s <= now_s).order_by(*_ORDER).limit(1))


def sendable(session: Session, settings: AlertSettings, targets: Collection[str], now_s: float) -> list[OutboxRow]:
    """The next alert of each of these targets to which no replica is sending."""
    queues = (
        select(OutboxRow.target, func.max(OutboxRow.released_s))
        .filter_by(state="pending")
        .group_by(OutboxRow.target)
        .having(func.coalesce(func.max(OutboxRow.leased_until_s), 0) <= now_s)
    )
    return [
        row
        for target, newest_s in session.execute(queues).all()
        if target in targets and (row := _next_for(session, settings, target, now_s, min(newest_s or 0, now_s)))
    ]


def _lease(row: OutboxRow, now_s: float) -> OutboxRow:
    row.attempts, row.tried_s, row.leased_until_s = row.attempts + 1, now_s, now_s + LEASE_S
    return row


def claim(session: Session, settings: AlertSettings, targets: Collection[str], now_s: float) -> list[OutboxRow]:
    return [_lease(row, now_s) for row in sendable(session, settings, targets, now_s)]


def claim_past(session: Session, failed: OutboxRow, error: DeliveryError, now_s: float) -> OutboxRow | None:
    """Another alert, to tell a receiver that refuses all from one that refuses `failed`.

    Send it at once: later, a receiver that had just come back would get it out of turn.
    """
    if failed.aside or failed.attempts < SUSPECT_AFTER or error.unavailable or error.refused:
        return None
    others = _queue(failed.target, aside=False).where(OutboxRow.id != failed.id)
    row = session.scalar(others.order_by(OutboxRow.attempts, *_ORDER).limit(1))
    return _lease(row, now_s) if row else None


def unclaim(session: Session, claimed: OutboxRow, **values: object) -> None:
    session.execute(update(OutboxRow).filter_by(id=claimed.id).values(leased_until_s=None, **values))


def settle(session: Session, claimed: OutboxRow, error: DeliveryError | None, now_s: float) -> None:
    in_line = _pending(claimed.target) & ~OutboxRow.aside
    if error is None or error.refused:
        # The target works, so those that it refused before this one have faults of their own.
        session.execute(update(OutboxRow).where(_before(claimed), OutboxRow.attempts > 0).values(aside=True))
    if error is None:
        unclaim(session, claimed, state="sent", sent_s=now_s, error=None)
        session.execute(update(OutboxRow).where(in_line, OutboxRow.due_s > now_s).values(due_s=now_s))
        return
    if str(error) != claimed.error:
        log.warning("alert not delivered; it will be tried again", target=claimed.target, cause=str(error))
    due_s = now_s + min(2 ** (claimed.attempts - 1), LONGEST_PAUSE_S)
    if aside := claimed.aside or bool(error.refused):
        # Those set aside are tried in rounds, so an address that works again gets them in order.
        ahead = select(func.max(OutboxRow.due_s)).where(_before(claimed), OutboxRow.aside)
        due_s = session.scalar(ahead.where(OutboxRow.due_s.between(now_s, now_s + LONGEST_PAUSE_S))) or due_s
    else:
        behind = update(OutboxRow).where(in_line, OutboxRow.attempts == 0)
        session.execute(behind.where(OutboxRow.error.is_distinct_from(str(error))).values(error=str(error)))
    unclaim(session, claimed, due_s=due_s, error=str(error), refused=error.refused or claimed.refused, aside=aside)


def give_up(session: Session, which: ColumnElement[bool], now_s: float, cause: str | None = None) -> None:
    idle = or_(OutboxRow.leased_until_s.is_(None), OutboxRow.leased_until_s <= now_s)
    for row in session.scalars(select(OutboxRow).filter_by(state="pending").where(which, idle)).all():
        row.state, row.error = "failed", cause or row.error
        log.error("alert given up", target=row.target, title=row.title, cause=row.error)


def retry(row: OutboxRow, now_s: float) -> None:
    """It takes its old place in the queue, and has `give_up_hours` again."""
    row.state, row.error, row.due_s, row.retried_s = "pending", None, now_s, now_s


def redirect(session: Session, row: OutboxRow, target: str) -> None:
    """Its former target keeps a record, or an incident that is still open would be queued for it again."""
    kept = ("target", "site", "camera_id", "incident_id", "kinds", "after_s", "title", "error", "created_s", "due_s")
    session.add(OutboxRow(key=str(uuid.uuid4()), state="dismissed", **{name: getattr(row, name) for name in kept}))
    row.target, row.refused, row.aside = target, "", False


def tidy(session: Session, settings: AlertSettings, now_s: float) -> None:
    """An alert is given up only after a failure, not because we were down. Then it stays until someone has seen it."""
    overdue = func.coalesce(OutboxRow.retried_s, OutboxRow.released_s) < now_s - settings.give_up_hours * 3600
    give_up(session, overdue & OutboxRow.error.is_not(None), now_s)
    finished = OutboxRow.state.not_in(("waiting", "pending", "failed"))
    # Without its record, an incident that is still open would alert again.
    ongoing = exists().where(IncidentRow.id == OutboxRow.incident_id, IncidentRow.state == "open")
    session.execute(delete(OutboxRow).where(OutboxRow.created_s < now_s - KEPT_S, finished, ~ongoing))
