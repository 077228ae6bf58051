"""Webhooks: the alert as JSON, signed together with its id and the time, so that it cannot be forged or replayed."""

import base64
import hmac
import logging
import time
from functools import cache

import httpx
from pydantic import HttpUrl

from cuewatch_gateway.alerts.channels.base import TIMEOUT_S, DeliveryError, Parcel

# It logs each request's whole address, whose path is often the receiver's token.
logging.getLogger("httpx").setLevel(logging.WARNING)

_tls_context = cache(httpx.create_ssl_context)


class WebhookChannel:
    kind = "webhook"

    def __init__(self, url: HttpUrl, secret: str) -> None:
        self._url = str(url)
        self._secret = secret.encode()
        self.destination = f"{url.host}:{url.port}"

    def send(self, parcel: Parcel) -> None:
        body, timestamp = parcel.alert.model_dump_json().encode(), str(int(time.time()))
        signature = hmac.digest(self._secret, f"{parcel.key}.{timestamp}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "User-Agent": "Cuewatch",
            "Webhook-Id": parcel.key,
            "Webhook-Timestamp": timestamp,
            "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            # As a stream, because the reply's body is of no use to us and could be endless.
            with httpx.stream(
                "POST", self._url, content=body, headers=headers, timeout=TIMEOUT_S, verify=_tls_context()
            ) as reply:
                if not reply.is_success:
                    raise DeliveryError(f"{self.destination} answered with status {reply.status_code}")
        except httpx.HTTPError as error:
            raise DeliveryError(f"{self.destination}: {error or type(error).__name__}") from None
