"""Lets admins see whether alerts arrive, and retry them."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, cast

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from sqlalchemy import select
from sqlalchemy.orm import Session

from cuewatch_core.settings.base import Identifier, Section
from cuewatch_gateway.alerts import incidents, outbox
from cuewatch_gateway.api.access import Admin, Gate, require_site
from cuewatch_gateway.api.paging import Page, Paging
from cuewatch_gateway.auth.caller import Caller
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.tables import OutboxRow
from cuewatch_gateway.views import SiteId, View, utc, utc_or_none

router = APIRouter(prefix="/v1/alerts", tags=["alerts"])

State = Literal["waiting", "pending", "sent", "failed", "cancelled", "merged", "dismissed"]


class Retry(Section):
    to: Identifier | None = Field(default=None, examples=["guards"])
    """A target that gets it in place of its own."""


class RetriedView(View):
    retried: int


class DismissedView(View):
    dismissed: int


class DeliveryView(View):
    id: str
    """The `Webhook-Id`, and the start of the `Message-ID`."""
    target: str = Field(examples=["guards"])
    title: str = Field(examples=["Fire at Yard, Depot"])
    site: SiteId
    camera_id: str | None
    incident_id: str | None
    state: State
    attempts: int
    error: str | None = Field(examples=[None])
    created_at: datetime
    sent_at: datetime | None


def _view(row: OutboxRow) -> DeliveryView:
    return DeliveryView(
        id=row.key,
        target=row.target,
        title=row.title,
        site=row.site,
        camera_id=row.camera_id,
        incident_id=row.incident_id,
        state=cast(State, row.state),
        attempts=row.attempts,
        error=row.error,
        created_at=utc(row.created_s),
        sent_at=utc_or_none(row.sent_s),
    )


@router.get("")
def list_alerts(
    gateway: Gate, caller: Admin, paging: Paging, state: Annotated[list[State] | None, Query()] = None
) -> Page[DeliveryView]:
    """The last month's alerts and all that were given up, newest first. Admin."""
    query = select(OutboxRow).where(caller.limit(OutboxRow.site), *([OutboxRow.state.in_(state)] if state else []))
    with gateway.database.read() as session:
        rows, cursor = paging.fetch(session, query, OutboxRow.id, descending=True)
    return Page(items=[_view(row) for row, *_ in rows], next_cursor=cursor)


def _given_up(session: Session, caller: Caller, id: str) -> OutboxRow:
    row = session.scalar(select(OutboxRow).filter_by(state="failed", key=id).where(caller.limit(OutboxRow.site)))
    if row is None:
        raise HTTPException(404, "No alert with this id has been given up.")
    return row


def _all_given_up(session: Session, gateway: Gateway, target: str) -> Sequence[OutboxRow]:
    rows = session.scalars(select(OutboxRow).filter_by(state="failed", target=target)).all()
    if not rows and target not in gateway.alerts.in_force(session).channels:
        raise HTTPException(404, "There is no such target.")
    return rows


def _retry(session: Session, gateway: Gateway, caller: Caller, rows: Sequence[OutboxRow], to: str | None) -> None:
    channels = gateway.alerts.in_force(session).channels
    if to is not None:
        # Another target may belong to another site.
        require_site(caller, None)
        if to not in channels:
            raise HTTPException(422, f"to: there is no target '{to}'")
    for row in rows:
        if to and to != row.target:
            outbox.redirect(session, row, to)
        if row.target not in channels:
            raise HTTPException(409, f"The target '{row.target}' is no longer in the settings. Name another in `to`.")
        outbox.retry(row, time.time())
    incidents.withdraw_escalations(session)


@router.post("/{id}/retry")
def retry_alert(gateway: Gate, caller: Admin, id: str, body: Retry | None = None) -> DeliveryView:
    """Try again an alert that was given up. Admin; with `to`, of all sites."""
    with gateway.database.write() as session:
        row, to = _given_up(session, caller, id), body.to if body else None
        _retry(session, gateway, caller, [row], to)
        audit.record(session, caller, "alert.retry", id, row.site, row.target)
    return _view(row)


@router.post("/{id}/dismiss")
def dismiss_alert(gateway: Gate, caller: Admin, id: str) -> DeliveryView:
    """Say that an alert that was given up need not arrive. Admin."""
    with gateway.database.write() as session:
        row = _given_up(session, caller, id)
        row.state = "dismissed"
        audit.record(session, caller, "alert.dismiss", id, row.site)
    return _view(row)


@router.post("/targets/{name}/retry")
def retry_target(gateway: Gate, caller: Admin, name: str, body: Retry | None = None) -> RetriedView:
    """Try again, in order, all that were given up for a target, which may be a former one. Admin of all sites."""
    require_site(caller, None)
    with gateway.database.write() as session:
        rows = _all_given_up(session, gateway, name)
        _retry(session, gateway, caller, rows, body.to if body else None)
        audit.record(session, caller, "alert.retry", name, detail=f"{len(rows)} alerts")
    return RetriedView(retried=len(rows))


@router.post("/targets/{name}/dismiss")
def dismiss_target_alerts(gateway: Gate, caller: Admin, name: str) -> DismissedView:
    """Dismiss all that were given up for a target, which may be a former one. Admin of all sites."""
    require_site(caller, None)
    with gateway.database.write() as session:
        rows = _all_given_up(session, gateway, name)
        for row in rows:
            row.state = "dismissed"
        audit.record(session, caller, "alert.dismiss", name, detail=f"{len(rows)} alerts")
    return DismissedView(dismissed=len(rows))
