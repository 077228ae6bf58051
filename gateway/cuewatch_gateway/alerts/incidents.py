"""Queues an incident's alerts and escalations, and decides, as each falls due, whether it goes."""

import uuid

from sqlalchemy import Select, select
from sqlalchemy.orm import Session

from cuewatch_core.settings import Settings
from cuewatch_gateway.alerts.routing import Place, routes_for
from cuewatch_gateway.alerts.wording import incident_alert, incident_title
from cuewatch_gateway.store.incidents import incident_view
from cuewatch_gateway.store.snoozes import is_snoozed
from cuewatch_gateway.store.tables import IncidentRow, OutboxRow

_BATCH = 200
"""Keeps the transaction short, for incidents wait behind it."""


def _audible(session: Session, incident: IncidentRow, kinds: list[str], now_s: float) -> list[str]:
    return [
        kind
        for kind in kinds
        if not is_snoozed(session, site=incident.site, camera_id=incident.camera_id, kind=kind, now_s=now_s)
    ]


def queue(session: Session, settings: Settings, incident: IncidentRow, dangers: list[str], now_s: float) -> None:
    """One row for each target and step, however many dangers and routes lead there."""
    place = Place.of_incident(session, settings, incident)
    cooldowns: dict[tuple[str, float], dict[str, float]] = {}
    for kind in _audible(session, incident, dangers, now_s):
        for route in routes_for(settings, place, kind, incident.end_s):
            for after_s, targets in ((0.0, route.to), *((step.after_s, step.to) for step in route.escalate)):
                for target in targets:
                    by_kind = cooldowns.setdefault((target, after_s), {})
                    by_kind[kind] = min(route.cooldown_s, by_kind.get(kind, route.cooldown_s))
    session.add_all(
        OutboxRow(
            key=str(uuid.uuid4()),
            state="waiting",
            target=target,
            site=incident.site,
            camera_id=incident.camera_id,
            incident_id=incident.id,
            kinds=list(by_kind),
            after_s=after_s,
            cooldown_s=min(by_kind.values()),
            title=incident_title(place, list(by_kind), escalated=after_s > 0),
            created_s=now_s,
            due_s=now_s + after_s,
        )
        for (target, after_s), by_kind in cooldowns.items()
    )


def ripe(now_s: float) -> Select[OutboxRow]:
    return select(OutboxRow).filter_by(state="waiting").where(OutboxRow.due_s <= now_s)


def _is_moot(session: Session, row: OutboxRow, incident: IncidentRow, now_s: float) -> bool:
    """A prompt alert always goes. One that had to wait is only for an incident that nobody has dealt with."""
    return row.due_s > row.created_s and (
        incident.acknowledged_s is not None or not _audible(session, incident, row.kinds, now_s)
    )


def _cooling(session: Session, row: OutboxRow, now_s: float) -> OutboxRow | None:
    """The latest alert within the cool-down that told this target all that `row` would."""
    recent = (
        select(OutboxRow)
        .filter_by(camera_id=row.camera_id, target=row.target, after_s=row.after_s)
        .where(OutboxRow.released_s > now_s - row.cooldown_s)
        .order_by(OutboxRow.released_s.desc())
    )
    return next((told for told in session.scalars(recent).all() if set(row.kinds) <= set(told.kinds)), None)


def release(session: Session, settings: Settings, now_s: float) -> None:
    """The cool-down delays and gathers, but drops nothing: the real fight may come just after a false one."""
    going: dict[OutboxRow, tuple[IncidentRow, list[str]]] = {}
    for row in session.scalars(ripe(now_s).order_by(OutboxRow.id.desc()).limit(_BATCH)).all():
        incident = session.get(IncidentRow, row.incident_id)
        if incident is None or _is_moot(session, row, incident, now_s):
            row.state = "cancelled"
        elif not row.cooldown_s or (told := _cooling(session, row, now_s)) is None:
            row.state, row.released_s = "pending", now_s
            going[row] = (incident, [])
        elif told in going:
            row.state = "merged"
            going[told][1].append(incident.id)
        else:
            row.due_s = (told.released_s or now_s) + row.cooldown_s
    for row, (incident, earlier) in going.items():
        place = Place.of_incident(session, settings, incident)
        view = incident_view(session, incident)
        alert = incident_alert(settings.alerts, place, view, row.kinds, row.after_s > 0, earlier, now_s)
        row.content = alert.model_dump(mode="json")
