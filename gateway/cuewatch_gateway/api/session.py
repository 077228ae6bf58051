"""The console's login."""

from typing import cast

from fastapi import APIRouter, Request, Response
from pydantic import Field, SecretStr

from cuewatch_core.settings.base import Section
from cuewatch_gateway.api.access import Gate, Viewer
from cuewatch_gateway.api.base_path import base_path, stated_path
from cuewatch_gateway.api.guard import COOKIE, login_cookie, unauthorised
from cuewatch_gateway.auth.caller import Caller, Role
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store import audit
from cuewatch_gateway.views import View

router = APIRouter(prefix="/v1/session", tags=["access"])


class Login(Section):
    key: SecretStr = Field(min_length=1, max_length=16384, examples=["cw_..."])
    """An API key, or an OIDC token."""


class Me(View):
    name: str = Field(examples=["night shift"])
    role: Role
    sites: list[str] | None
    """Null for every site."""
    csrf_token: str | None
    """With the cookie, send it as `X-CSRF-Token` in every request that changes something."""


def _me(gateway: Gateway, caller: Caller, cookie: str | None) -> Me:
    csrf_token = gateway.credentials.csrf_token(cookie) if cookie else None
    return Me(name=caller.name, role=cast(Role, caller.role), sites=caller.sites, csrf_token=csrf_token)


def _cookie_path(request: Request) -> str:
    """The host's other applications must not be sent the login. The console knows a sub-path that a proxy strips."""
    return stated_path(request.headers.get("X-Console-Path")) or base_path(request) or "/"


@router.post("", openapi_extra={"security": []})
def log_in(gateway: Gate, login: Login, request: Request, response: Response) -> Me:
    """Trade a key for a cookie that scripts cannot read."""
    caller = gateway.credentials.by_token(login.key.get_secret_value().strip())
    if caller is None:
        raise unauthorised("This key is not valid.")
    with gateway.database.write() as session:
        cookie = gateway.credentials.log_in(session, caller)
        audit.record(session, caller, "login", request.client.host if request.client else "")
    secure = request.url.scheme == "https"
    response.set_cookie(COOKIE, cookie, path=_cookie_path(request), httponly=True, samesite="strict", secure=secure)
    return _me(gateway, caller, cookie)


@router.get("")
def who_am_i(gateway: Gate, caller: Viewer, request: Request) -> Me:
    return _me(gateway, caller, login_cookie(request))


@router.delete("", status_code=204)
def log_out(gateway: Gate, _: Viewer, request: Request, response: Response) -> None:
    with gateway.database.write() as session:
        gateway.credentials.log_out(session, login_cookie(request))
    response.delete_cookie(COOKIE, _cookie_path(request))
