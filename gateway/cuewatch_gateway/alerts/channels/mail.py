"""Email, with the incident's picture in the body."""

import smtplib
import ssl
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from email.message import EmailMessage
from email.utils import format_datetime, formataddr
from html import escape

from cuewatch_core.settings.alerts import SmtpSettings
from cuewatch_gateway.alerts.channels.base import TIMEOUT_S, DeliveryError, Parcel

_PORTS = {"starttls": 587, "tls": 465, "none": 25}


def _html(parcel: Parcel, picture_id: str) -> str:
    alert = parcel.alert
    parts = [f"<h2>{escape(alert.title)}</h2>", *(f"<p>{escape(line)}</p>" for line in alert.text.splitlines())]
    if parcel.picture:
        parts.append(f'<p><img src="cid:{escape(picture_id)}" alt="The incident" style="max-width:100%"></p>')
    if alert.url:
        parts.append(f'<p><a href="{escape(alert.url)}">Open in Cuewatch</a></p>')
    return f'<div style="font-family:sans-serif;max-width:768px">{"".join(parts)}</div>'


def _reply(code: int, text: bytes | str) -> str:
    return f"{code} {text.decode(errors='replace') if isinstance(text, bytes) else text}"


class MailChannel:
    kind = "email"

    def __init__(self, smtp: SmtpSettings, addresses: Sequence[str]) -> None:
        self._smtp = smtp
        self._port = smtp.port or _PORTS[smtp.security]
        self._addresses = addresses
        self._domain = smtp.sender.partition("@")[2]
        self.destination = ", ".join(addresses)

    def send(self, parcel: Parcel) -> None:
        recipients = [address for address in self._addresses if address in parcel.only_to] or self._addresses
        server = f"{self._smtp.host}:{self._port}"
        try:
            refused = self._transmit(self._compose(parcel), recipients)
        except smtplib.SMTPRecipientsRefused as error:
            raise DeliveryError(self._describe(error.recipients)) from None
        except smtplib.SMTPResponseException as error:
            raise DeliveryError(f"{server} answered {_reply(error.smtp_code, error.smtp_error)}") from None
        except OSError as error:
            raise DeliveryError(f"{server}: {error.strerror or error}") from None
        except UnicodeError:
            raise DeliveryError("the mail server's host, user name and password must be ASCII") from None
        if refused:
            raise DeliveryError(self._describe(refused), list(refused))

    @staticmethod
    def _describe(refused: Mapping[str, tuple[int, bytes]]) -> str:
        return "; ".join(f"{address} was refused: {_reply(*reply)}" for address, reply in refused.items())

    def _compose(self, parcel: Parcel) -> EmailMessage:
        message = EmailMessage()
        message["Subject"] = parcel.alert.title
        message["From"] = formataddr(("Cuewatch", self._smtp.sender))
        message["To"] = self.destination
        message["Date"] = format_datetime(parcel.alert.time)
        message["Message-ID"] = f"<{parcel.key}@{self._domain}>"
        message["Auto-Submitted"] = "auto-generated"
        picture_id = f"picture.{parcel.key}@{self._domain}"
        message.set_content(parcel.plain_text, cte="quoted-printable")
        message.add_alternative(_html(parcel, picture_id), subtype="html", cte="quoted-printable")
        if parcel.picture:
            *_, page = message.iter_parts()
            page.add_related(
                parcel.picture, "image", "jpeg", cid=f"<{picture_id}>", filename="incident.jpg", disposition="inline"
            )
        return message

    def _transmit(self, message: EmailMessage, recipients: Sequence[str]) -> Mapping[str, tuple[int, bytes]]:
        smtp = self._smtp
        # Without `local_hostname`, smtplib looks our own name up in DNS, which can take seconds.
        address = (smtp.host, self._port, self._domain)
        if smtp.security == "tls":
            client: smtplib.SMTP = smtplib.SMTP_SSL(*address, timeout=TIMEOUT_S, context=ssl.create_default_context())
        else:
            client = smtplib.SMTP(*address, timeout=TIMEOUT_S)
        with closing(client):
            if smtp.security == "starttls":
                client.starttls(context=ssl.create_default_context())
            if smtp.username is not None and smtp.password is not None:
                client.login(smtp.username, smtp.password.get_secret_value())
            refused = client.send_message(message, smtp.sender, recipients)
            # The message is accepted: a bad goodbye must not make us send it again.
            with suppress(OSError):
                client.quit()
        return refused
