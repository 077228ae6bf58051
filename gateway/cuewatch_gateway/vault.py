"""Everything that depends on the gateway's secret key, which the database never holds."""

import base64
import hmac
import secrets
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from cuewatch_core.settings.serving import GatewaySettings


class Vault:
    def __init__(self, secret: str) -> None:
        self._digest_key = hmac.digest(secret.encode(), b"digest", "sha256")
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"seal", "sha256")))

    def seal(self, text: str) -> str:
        return self._cipher.encrypt(text.encode()).decode()

    def unseal(self, sealed: str) -> str | None:
        """None if another secret key sealed it."""
        try:
            return self._cipher.decrypt(sealed).decode()
        except InvalidToken:
            return None

    def digest(self, token: str) -> str:
        """A keyed hash: a copy of the database is of no use for guessing even a weak key."""
        return hmac.digest(self._digest_key, token.encode(), "sha256").hex()


def open_vault(settings: GatewaySettings, data_dir: Path) -> Vault:
    if settings.secret_key:
        return Vault(settings.secret_key.get_secret_value())
    path = data_dir / "secret.key"
    if not path.exists():
        # Readable by its owner alone, and never seen half written.
        with tempfile.NamedTemporaryFile("w", dir=data_dir, delete=False) as file:
            file.write(secrets.token_urlsafe(32))
        Path(file.name).replace(path)
    return Vault(path.read_text().strip())
