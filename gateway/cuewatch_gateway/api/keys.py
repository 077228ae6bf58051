"""API keys."""

from datetime import datetime

from fastapi import APIRouter, HTTPException
from pydantic import Field
from sqlalchemy import select

from cuewatch_core.settings.base import Identifier, Section
from cuewatch_gateway.api.access import Admin, Gate, require_site
from cuewatch_gateway.api.paging import Page, Paging
from cuewatch_gateway.auth.caller import Role
from cuewatch_gateway.auth.credentials import SETTINGS_KEY_ID
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.tables import KeyRow
from cuewatch_gateway.views import View, utc

router = APIRouter(tags=["access"])


class KeyRequest(Section):
    name: str = Field(min_length=1, max_length=120, examples=["night shift"])
    """Shown in the audit log, and on what the key acknowledges and reviews."""
    role: Role = Field(examples=["operator"])
    sites: list[Identifier] | None = Field(default=None, min_length=1, max_length=1000, examples=[["depot"]])
    """By default, every site."""


class KeyView(View):
    id: str
    name: str
    role: str
    sites: list[str] | None
    created_at: datetime


class NewKey(KeyView):
    key: str
    """Shown this once."""


def _view(row: KeyRow) -> KeyView:
    return KeyView(id=row.id, name=row.name, role=row.role, sites=row.sites, created_at=utc(row.created_s))


@router.get("/v1/keys")
def list_keys(gateway: Gate, caller: Admin, paging: Paging) -> Page[KeyView]:
    """Admin of all sites."""
    require_site(caller, None)
    with gateway.database.read() as session:
        rows, cursor = paging.fetch(session, select(KeyRow), KeyRow.created_s, KeyRow.id)
    return Page(items=[_view(row.KeyRow) for row in rows], next_cursor=cursor)


@router.post("/v1/keys", status_code=201)
def add_key(gateway: Gate, caller: Admin, body: KeyRequest) -> NewKey:
    """Admin of all sites."""
    require_site(caller, None)
    with gateway.database.write() as session:
        row, key = gateway.credentials.create_key(session, body.name, body.role, body.sites)
        audit.record(session, caller, "key.add", row.id, detail=body.model_dump_json(exclude_none=True))
    return NewKey(**_view(row).model_dump(), key=key)


@router.delete("/v1/keys/{id}", status_code=204)
def revoke_key(gateway: Gate, caller: Admin, id: str) -> None:
    """Its logins and event streams end too. Admin of all sites."""
    require_site(caller, None)
    if id == SETTINGS_KEY_ID:
        raise HTTPException(409, "This key is set by CUEWATCH_ADMIN_KEY: change or unset that.")
    with gateway.database.write() as session:
        if (row := session.get(KeyRow, id)) is None:
            raise HTTPException(404, "There is no such key.")
        gateway.credentials.revoke_key(session, row)
        audit.record(session, caller, "key.revoke", id, detail=row.name)
