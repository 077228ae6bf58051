"""API keys and console logins. Only their digests are stored."""

import secrets
import time

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from cuewatch_core.settings.serving import GatewaySettings
from cuewatch_gateway.auth.caller import Caller
from cuewatch_gateway.auth.oidc import OidcVerifier
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.tables import KeyRow, LoginRow
from cuewatch_gateway.vault import Vault

SETTINGS_KEY_ID = "settings"
"""The key that `CUEWATCH_ADMIN_KEY` sets."""


class Credentials:
    def __init__(self, settings: GatewaySettings, database: Database, vault: Vault) -> None:
        self._database = database
        self._vault = vault
        self._login_s = settings.session_hours * 3600
        self._oidc = OidcVerifier(settings.oidc) if settings.oidc else None

    def by_token(self, token: str) -> Caller | None:
        """The holder of an API key or an OIDC token."""
        with self._database.read() as session:
            key = session.scalar(select(KeyRow).where(KeyRow.digest == self._vault.digest(token)))
        if key:
            return Caller(key.id, key.name, key.role, key.sites)
        return self._oidc.identify(token) if self._oidc else None

    def by_cookie(self, cookie: str) -> Caller | None:
        with self._database.read() as session:
            login = session.get(LoginRow, self._vault.digest(cookie))
        if login is None or login.expires_s < time.time():
            return None
        return Caller(login.caller_id, login.name, login.role, login.sites, login.expires_s)

    def csrf_token(self, cookie: str) -> str:
        return self._vault.digest(f"csrf:{cookie}")

    def log_in(self, session: Session, caller: Caller) -> str:
        """The cookie of a new login."""
        cookie = secrets.token_urlsafe(32)
        session.add(
            LoginRow(
                digest=self._vault.digest(cookie),
                caller_id=caller.id,
                name=caller.name,
                role=caller.role,
                sites=caller.sites,
                expires_s=min(caller.expires_s, time.time() + self._login_s),
            )
        )
        return cookie

    def log_out(self, session: Session, cookie: str) -> None:
        session.execute(delete(LoginRow).where(LoginRow.digest == self._vault.digest(cookie)))

    def create_key(self, session: Session, name: str, role: str, sites: list[str] | None) -> tuple[KeyRow, str]:
        token = f"cw_{secrets.token_urlsafe(32)}"
        return self._add_key(session, secrets.token_hex(8), token, name, role, sites), token

    def revoke_key(self, session: Session, key: KeyRow) -> None:
        session.execute(delete(LoginRow).where(LoginRow.caller_id == key.id))
        session.delete(key)
        session.flush()

    def ensure_admin(self, configured: str | None) -> str | None:
        """Follow `CUEWATCH_ADMIN_KEY`. If no key could then run the gateway, make one and return it."""
        with self._database.explained(), self._database.write() as session:
            digest = self._vault.digest(configured) if configured else None
            former = session.get(KeyRow, SETTINGS_KEY_ID)
            if former and former.digest != digest:
                self.revoke_key(session, former)
            if configured and not session.scalar(select(KeyRow.id).where(KeyRow.digest == digest)):
                self._add_key(session, SETTINGS_KEY_ID, configured, "admin", "admin", None)
            if any(sites is None for sites in session.scalars(select(KeyRow.sites).where(KeyRow.role == "admin"))):
                return None
            return self.create_key(session, "admin", "admin", None)[1]

    def _add_key(self, session: Session, id: str, token: str, name: str, role: str, sites: list[str] | None) -> KeyRow:
        key = KeyRow(id=id, digest=self._vault.digest(token), name=name, role=role, sites=sites, created_s=time.time())
        session.add(key)
        return key
