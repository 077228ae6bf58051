"""Everything that depends on the gateway's secret key, which the database never holds."""

import base64
import hmac
import secrets
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from cuewatch_core.errors import CuewatchError
from cuewatch_core.settings.serving import GatewaySettings

_KEY_FILE = "secret.key"


class Vault:
    def __init__(self, secret: str) -> None:
        self._digest_key = hmac.digest(secret.encode(), b"digest", "sha256")
        self._cipher = Fernet(base64.urlsafe_b64encode(hmac.digest(secret.encode(), b"seal", "sha256")))

    def seal(self, text: str) -> str:
        return self._cipher.encrypt(text.encode()).decode()

    def unseal(self, sealed: str | None) -> str | None:
        """None if there is nothing, or another secret key sealed it."""
        try:
            return self._cipher.decrypt(sealed).decode() if sealed else None
        except InvalidToken:
            return None

    def digest(self, token: str) -> str:
        """A keyed hash: a copy of the database is of no use for guessing even a weak key."""
        return hmac.digest(self._digest_key, token.encode(), "sha256").hex()


def existing_vault(settings: GatewaySettings, data_dir: Path) -> Vault | None:
    if settings.secret_key:
        return Vault(settings.secret_key.get_secret_value())
    try:
        return Vault((data_dir / _KEY_FILE).read_text(encoding="utf-8").strip())
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CuewatchError(f"{data_dir / _KEY_FILE}: {error.strerror}") from None


def open_vault(settings: GatewaySettings, data_dir: Path) -> Vault:
    """Makes a secret key if there is none."""
    if vault := existing_vault(settings, data_dir):
        return vault
    secret = secrets.token_urlsafe(32)
    # Readable by its owner alone, and never seen half written.
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=data_dir, delete=False) as file:
        file.write(secret)
    Path(file.name).replace(data_dir / _KEY_FILE)
    return Vault(secret)
