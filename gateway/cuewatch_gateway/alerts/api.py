"""Lets admins see whether alerts arrive, retry them, and try a target. Targets and routes are in the settings file."""

import time
from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal, cast

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from cuewatch_core.settings.alerts import Route
from cuewatch_core.settings.base import Identifier, Section
from cuewatch_gateway.alerts import incidents, outbox
from cuewatch_gateway.alerts.channels import DeliveryError
from cuewatch_gateway.alerts.mistakes import added_places, route_mistakes, target_mistakes
from cuewatch_gateway.api.access import Admin, Gate, require_site
from cuewatch_gateway.api.paging import Page, Paging
from cuewatch_gateway.auth.caller import Caller
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.tables import OutboxRow
from cuewatch_gateway.views import SiteId, View, utc, utc_or_none

router = APIRouter(prefix="/v1/alerts", tags=["alerts"])

State = Literal["waiting", "pending", "sent", "failed", "cancelled", "merged", "dismissed"]


class TargetView(View):
    name: str = Field(examples=["guards"])
    kind: str = Field(examples=["email"])
    """`email`, `webhook` or `apprise`."""
    destination: str = Field(examples=["guard@example.org"])
    """The addresses, the webhook's host, or the chat service's name."""
    failing: int
    """Alerts that could not be delivered, and are being tried again."""
    given_up: int
    """Alerts in the state `failed`."""
    problems: list[str] = Field(examples=[[]])
    """What its settings ask for that it cannot do."""


class RouteView(Route):
    problems: list[str] = Field(examples=[["There is no camera 'yrad'. Did you mean 'yard'?"]])
    """Why it will miss alerts that it seems meant for."""


class Retry(Section):
    to: Identifier | None = Field(default=None, examples=["guards"])
    """A target that gets it in place of its own."""


class RetriedView(View):
    retried: int


class TrialView(View):
    delivered: bool
    error: str | None = Field(examples=[None])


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


def _retry(session: Session, gateway: Gateway, caller: Caller, rows: Sequence[OutboxRow], to: str | None) -> None:
    if to is not None:
        # Another target may belong to another site.
        require_site(caller, None)
        if to not in gateway.alerts.channels:
            raise HTTPException(422, f"to: there is no target '{to}'")
    for row in rows:
        if to and to != row.target:
            row.target, row.refused, row.aside = to, "", False
        if row.target not in gateway.alerts.channels:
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
        rows = session.scalars(select(OutboxRow).filter_by(state="failed", target=name)).all()
        if not rows and name not in gateway.alerts.channels:
            raise HTTPException(404, "There is no such target.")
        _retry(session, gateway, caller, rows, body.to if body else None)
        audit.record(session, caller, "alert.retry", name, detail=f"{len(rows)} alerts")
    return RetriedView(retried=len(rows))


@router.get("/targets")
def list_alert_targets(gateway: Gate, caller: Admin) -> Page[TargetView]:
    """Admin of all sites."""
    require_site(caller, None)
    troubled = select(OutboxRow.target, func.count()).where(OutboxRow.error.is_not(None)).group_by(OutboxRow.target)
    with gateway.database.read() as session:
        failing, given_up = (
            dict(session.execute(troubled.filter_by(state=state)).all()) for state in ("pending", "failed")
        )
    items = [
        TargetView(
            name=name,
            kind=channel.kind,
            destination=channel.destination,
            failing=failing.get(name, 0),
            given_up=given_up.get(name, 0),
            problems=target_mistakes(gateway.settings, name, channel),
        )
        for name, channel in gateway.alerts.channels.items()
    ]
    return Page(items=items)


@router.get("/routes")
def list_alert_routes(gateway: Gate, caller: Admin) -> Page[RouteView]:
    """Admin of all sites."""
    require_site(caller, None)
    with gateway.database.read() as session:
        mistakes = route_mistakes(gateway.settings, added_places(session))
    routes = zip(gateway.settings.alerts.routes_in_force, mistakes, strict=True)
    return Page(items=[RouteView(**route.model_dump(), problems=problems) for route, problems in routes])


@router.post("/targets/{name}/test")
def send_test_alert(gateway: Gate, caller: Admin, name: str) -> TrialView:
    """Sends a test at once, and answers with the outcome. Admin of all sites."""
    require_site(caller, None)
    if name not in gateway.alerts.channels:
        raise HTTPException(404, "There is no such target.")
    with gateway.database.write() as session:
        audit.record(session, caller, "alert.test", name)
    try:
        gateway.alerts.send_test(name)
    except DeliveryError as error:
        return TrialView(delivered=False, error=str(error))
    return TrialView(delivered=True, error=None)
