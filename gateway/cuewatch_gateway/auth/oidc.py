"""Checks tokens from an OpenID Connect provider."""

from typing import Any

import httpx
import jwt

from cuewatch_core.errors import CuewatchError
from cuewatch_core.settings.serving import OidcSettings
from cuewatch_gateway.auth.caller import ROLES, Caller

_ALGORITHMS = ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"]
_TIMEOUT_S = 5
_CLOCK_SKEW_S = 30


class ProviderUnreachableError(CuewatchError):
    pass


def _listed(claims: dict[str, Any], path: str) -> list[str]:
    # A claim's own name may hold dots, as when it is a URL.
    value: Any = claims
    for name in [path] if path in claims else path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, str)]


class OidcVerifier:
    def __init__(self, settings: OidcSettings) -> None:
        self._settings = settings
        self._client: jwt.PyJWKClient | None = None

    def identify(self, token: str) -> Caller | None:
        """None for a token that is not valid, or that grants no role."""
        settings = self._settings
        try:
            jwt.get_unverified_header(token)
            claims = jwt.decode(
                token,
                self._keys().get_signing_key_from_jwt(token).key,
                _ALGORITHMS,
                options={"require": ["exp", "sub"]},
                audience=settings.audience,
                issuer=settings.issuer,
                leeway=_CLOCK_SKEW_S,
            )
        except jwt.PyJWKClientConnectionError:
            raise ProviderUnreachableError("The identity provider's keys cannot be fetched.") from None
        except (jwt.PyJWTError, TypeError):  # TypeError: the token's algorithm is for another kind of key.
            return None
        roles = [role for role in ROLES if role in _listed(claims, settings.roles_claim)]
        if not roles:
            return None
        sites = _listed(claims, settings.sites_claim) if settings.sites_claim else ["*"]
        name = claims.get("preferred_username") or claims.get("email") or claims["sub"]
        return Caller(f"oidc:{claims['sub']}", str(name), roles[-1], None if "*" in sites else sites, claims["exp"])

    def _keys(self) -> jwt.PyJWKClient:
        if self._client is None:
            self._client = jwt.PyJWKClient(str(self._settings.jwks_url or self._discover()), timeout=_TIMEOUT_S)
        return self._client

    def _discover(self) -> str:
        url = f"{self._settings.issuer.rstrip('/')}/.well-known/openid-configuration"
        try:
            return httpx.get(url, timeout=_TIMEOUT_S).raise_for_status().json()["jwks_uri"]
        except (httpx.HTTPError, ValueError, KeyError):
            raise ProviderUnreachableError("The identity provider's configuration cannot be fetched.") from None
