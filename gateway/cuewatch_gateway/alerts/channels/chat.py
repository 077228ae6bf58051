"""Chat and push services, through Apprise."""

import logging
import re
from urllib.parse import unquote

from apprise import Apprise, AppriseAsset, NotifyFormat, NotifyType
from apprise.attachment.memory import AttachMemory

from cuewatch_core.errors import SettingsError
from cuewatch_gateway.alerts.channels.base import TIMEOUT_S, DeliveryError, Parcel

# Its warnings can quote the address. We report them ourselves, masked.
logging.getLogger("apprise").propagate = False

_TYPES = {"offline": NotifyType.WARNING, "online": NotifyType.SUCCESS, "test": NotifyType.INFO}
_SHORTEST_TOKEN = 6


class ChatChannel:
    kind = "apprise"

    def __init__(self, name: str, url: str) -> None:
        # By default, messages would link to Apprise's icons on the web.
        asset = AppriseAsset(app_id="Cuewatch", app_desc="Cuewatch", app_url="", image_url_mask="", image_url_logo="")
        self._service = Apprise.instantiate(url, asset)
        if self._service is None:
            raise SettingsError(f"alerts.targets.{name}.apprise: not an address that Apprise can use")
        self._apprise = Apprise(self._service, asset)
        self._tokens = [part for part in re.split(r"[/:@?&=]", url)[1:] if len(part) >= _SHORTEST_TOKEN]
        self.destination = str(self._service.service_name)

    def send(self, parcel: Parcel) -> None:
        attached = parcel.picture and self._service.attachment_support
        result = self._apprise.notify(
            parcel.plain_text,
            parcel.alert.title,
            _TYPES.get(parcel.alert.type, NotifyType.FAILURE),
            NotifyFormat.TEXT,
            attach=AttachMemory(parcel.picture, "incident.jpg", "image/jpeg") if attached else None,
            timeout=3 * TIMEOUT_S,
        )
        with result:
            if not result:
                cause = " ".join(entry.message for entry in result.logs()) or "The message was not accepted."
                for token in self._tokens:
                    cause = cause.replace(token, "***").replace(unquote(token), "***")
                raise DeliveryError(f"{self.destination}: {cause}")
