"""Everything that depends on the gateway's secret key, which the database never holds."""

import base64
import hmac
import os
import secrets
import tempfile
from pathlib import Path

from cryptography.fernet import Fernet, InvalidToken

from cuewatch_core.errors import CuewatchError, RemediableError
from cuewatch_core.settings.serving import MIN_SECRET_LENGTH, GatewaySettings, is_weak_secret

KEY_FILE = "secret.key"


class WeakKeyError(RemediableError):
    def __init__(self, file: Path) -> None:
        super().__init__(
            f"{file} is empty, or holds fewer than {MIN_SECRET_LENGTH} characters, so it would protect nothing",
            "Restore it from a backup. If there is none, or Cuewatch has been running with this one, "
            "run `cuewatch replace-key` with the same options.",
        )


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


def read_secret(file: Path) -> str | None:
    """None if there is no such file."""
    try:
        return file.read_text(encoding="utf-8").strip()
    except FileNotFoundError:
        return None
    except OSError as error:
        raise CuewatchError(f"{file}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise CuewatchError(f"{file}: not text. Restore it from a backup, or delete it to have a new one") from None


def write_secret(file: Path) -> str:
    """Makes one. It is readable by its owner alone, and never seen half written, even after a power cut."""
    secret = secrets.token_urlsafe(32)
    try:
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            draft = Path(folder, file.name)
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as out:
                out.write(secret)
                out.flush()
                os.fsync(out.fileno())
            draft.replace(file)
    except OSError as error:
        raise CuewatchError(f"{file}: {error.strerror}") from None
    return secret


def existing_vault(settings: GatewaySettings, data_dir: Path) -> Vault | None:
    if settings.secret_key:
        return Vault(settings.secret_key.get_secret_value())
    if (secret := read_secret(data_dir / KEY_FILE)) is None:
        return None
    if is_weak_secret(secret):
        raise WeakKeyError(data_dir / KEY_FILE)
    return Vault(secret)


def open_vault(settings: GatewaySettings, data_dir: Path) -> Vault:
    """Makes a secret key if there is none."""
    return existing_vault(settings, data_dir) or Vault(write_secret(data_dir / KEY_FILE))
