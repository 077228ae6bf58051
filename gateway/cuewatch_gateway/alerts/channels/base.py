"""What all channels share."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from cuewatch_core.errors import CuewatchError
from cuewatch_gateway.alerts.wording import Alert

TIMEOUT_S = 10


class DeliveryError(CuewatchError):
    """Its text is stored, logged and shown, so it holds no secret."""

    def __init__(self, cause: str, refused: Sequence[str] = ()) -> None:
        super().__init__(cause[:300])
        self.refused = " ".join(refused)


@dataclass(frozen=True)
class Parcel:
    key: str
    alert: Alert
    picture: bytes | None = None
    only_to: Sequence[str] = ()
    """The addresses that an earlier attempt missed."""

    @property
    def plain_text(self) -> str:
        return "\n".join(filter(None, (self.alert.text, self.alert.url)))


class Channel(Protocol):
    kind: str
    destination: str
    """As much of the address as may be shown."""

    def send(self, parcel: Parcel) -> None:
        """Raises `DeliveryError`."""
