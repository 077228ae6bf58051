"""Lets admins see whether alerts arrive, and try a target. Targets and routes are set in the settings file only."""

from datetime import datetime
from typing import Annotated, Literal, cast

from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from sqlalchemy import func, select

from cuewatch_core.settings.alerts import Route
from cuewatch_gateway.alerts.channels import DeliveryError
from cuewatch_gateway.api.access import Admin, Gate, require_site
from cuewatch_gateway.api.paging import Page, Paging
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.tables import OutboxRow
from cuewatch_gateway.views import SiteId, View, utc, utc_or_none

router = APIRouter(prefix="/v1/alerts", tags=["alerts"])

State = Literal["waiting", "pending", "sent", "failed", "cancelled", "merged"]


class TargetView(View):
    name: str = Field(examples=["guards"])
    kind: str = Field(examples=["email"])
    """`email`, `webhook` or `apprise`."""
    destination: str = Field(examples=["guard@example.org"])
    """The addresses, the webhook's host, or the chat service's name."""
    failing: int
    """Alerts that could not be delivered, and are being tried again."""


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


@router.get("")
def list_alerts(
    gateway: Gate, caller: Admin, paging: Paging, state: Annotated[list[State] | None, Query()] = None
) -> Page[DeliveryView]:
    """The last month's alerts, newest first. Admin."""
    query = select(OutboxRow).where(caller.limit(OutboxRow.site), *([OutboxRow.state.in_(state)] if state else []))
    with gateway.database.read() as session:
        rows, cursor = paging.fetch(session, query, OutboxRow.id, descending=True)
    items = [
        DeliveryView(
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
        for row, *_ in rows
    ]
    return Page(items=items, next_cursor=cursor)


@router.get("/targets")
def list_alert_targets(gateway: Gate, caller: Admin) -> Page[TargetView]:
    """Admin of all sites."""
    require_site(caller, None)
    retried = select(OutboxRow.target, func.count()).filter_by(state="pending").where(OutboxRow.error.is_not(None))
    with gateway.database.read() as session:
        failing = dict(session.execute(retried.group_by(OutboxRow.target)).all())
    return Page(
        items=[
            TargetView(name=name, kind=channel.kind, destination=channel.destination, failing=failing.get(name, 0))
            for name, channel in gateway.alerts.channels.items()
        ]
    )


@router.get("/routes")
def list_alert_routes(gateway: Gate, caller: Admin) -> Page[Route]:
    """Admin of all sites."""
    require_site(caller, None)
    return Page(items=list(gateway.settings.alerts.routes_in_force))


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
