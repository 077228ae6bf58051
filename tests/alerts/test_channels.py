import base64
import hashlib
import hmac
import ipaddress
import json
import logging
import ssl
from datetime import UTC, datetime, timedelta

import pytest
from aiosmtpd.smtp import AuthResult
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cuewatch_core.errors import SettingsError
from cuewatch_core.settings.alerts import AlertSettings
from cuewatch_gateway.alerts.channels import DeliveryError, Parcel, open_channel
from cuewatch_gateway.alerts.wording import trial_alert
from cuewatch_gateway.store.tables import CameraRow
from tests.alerts.receivers import SECRET, mail_server
from tests.gateway.harness import evidence, incident

JPEG = b"\xff\xd8 a picture \xff\xd9"


def send_test(target, **keys):
    settings = AlertSettings(targets={"it": target}, **keys)
    open_channel(settings, "it").send(Parcel("key", trial_alert(settings, "it", 0)))


def pictures(message):
    return [part.get_content() for part in message.walk() if part.get_content_type() == "image/jpeg"]


def test_email_waits_for_its_picture_and_keeps_names_as_text(stepped, mailbox, receiver):
    targets = {"guards": {"email": "guard@example.org"}, "hook": receiver.target()}
    served = stepped(smtp=mailbox.smtp, targets=targets, picture_wait_s=60)
    with served.gateway.database.write() as session:
        session.get(CameraRow, "hall").name = "Café <b>\r\nBcc: other@example.org"
    served.send(incident("a", "hall"))
    served.work()
    assert (len(receiver.alerts()), mailbox.messages) == (1, [])
    served.send(evidence(served, "a", "picture", JPEG))
    served.work()
    [message] = mailbox.messages
    assert (message["Subject"], message["Bcc"]) == ("Violence at Café <b> Bcc: other@example.org", None)
    assert (pictures(message), mailbox.recipients) == ([JPEG], [["guard@example.org"]])
    assert "Café &lt;b&gt;" in message.get_body(["html"]).get_content()
    assert "Risk 8.1 of 10" in message.get_body(["plain"]).get_content()


def test_email_goes_without_a_picture_that_never_comes(stepped, mailbox):
    served = stepped(smtp=mailbox.smtp, targets={"guards": {"email": "guard@example.org"}})
    served.send(incident("a", "hall"))
    served.work(1)
    assert [pictures(message) for message in mailbox.messages] == [[]]


def test_only_the_refused_address_is_tried_again(stepped, mailbox):
    served = stepped(smtp=mailbox.smtp, targets={"guards": {"email": ["a@example.org", "b@example.org"]}})
    mailbox.unknown = {"b@example.org"}
    served.send(incident("a", "hall"))
    served.work(1)
    served.work(60)
    assert served.outbox()[0].error == "b@example.org was refused: 450 Mailbox busy"
    mailbox.unknown = set()
    served.work(60)
    assert mailbox.recipients == [["a@example.org"], ["b@example.org"]]


@pytest.fixture
def certificate(tmp_path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=mail"),
        datetime.now(UTC),
    )
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    pem, path = serialization.Encoding.PEM, tmp_path / "mail.pem"
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + private)
    return path


@pytest.mark.filterwarnings("ignore:Session.login_data", "ignore:Requiring AUTH")
@pytest.mark.parametrize(("security", "option"), [("starttls", "tls_context"), ("tls", "ssl_context")])
def test_email_logs_in_only_over_tls_that_it_trusts(certificate, monkeypatch, security, option):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)

    def check(server, session, envelope, mechanism, login):
        return AuthResult(success=tuple(login) == (b"me", b"right"), handled=False)

    with mail_server(authenticator=check, auth_required=True, auth_require_tls=False, **{option: context}) as mailbox:
        smtp = mailbox.smtp | {"security": security, "username": "me", "password": "right"}
        with pytest.raises(DeliveryError, match="certificate verify failed"):
            send_test({"email": "guard@example.org"}, smtp=smtp)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        with pytest.raises(DeliveryError, match="answered 535"):
            send_test({"email": "guard@example.org"}, smtp=smtp | {"password": "wrong"})
        send_test({"email": "guard@example.org"}, smtp=smtp)
        assert len(mailbox.messages) == 1


def test_email_is_not_sent_in_the_clear_unless_asked(mailbox):
    with pytest.raises(DeliveryError, match="STARTTLS"):
        send_test({"email": "guard@example.org"}, smtp=mailbox.smtp | {"security": "starttls"})
    assert mailbox.messages == []


def test_a_webhook_is_signed_over_its_id_time_and_body(receiver):
    send_test(receiver.target())
    [request] = receiver.requests
    signed = f"{request.headers['Webhook-Id']}.{request.headers['Webhook-Timestamp']}.".encode() + request.body
    expected = base64.b64encode(hmac.new(SECRET.encode(), signed, hashlib.sha256).digest()).decode()
    assert request.headers["Webhook-Signature"] == f"v1,{expected}"


def test_a_redirect_is_a_failure_and_is_not_followed(receiver):
    receiver.status = 307
    with pytest.raises(DeliveryError, match="307"):
        send_test(receiver.target())
    assert len(receiver.requests) == 1


def test_chat_gets_the_picture_only_when_asked(stepped, receiver):
    address = f"json://127.0.0.1:{receiver.server_port}"
    targets = {"plain": {"apprise": f"{address}/plain"}, "rich": {"apprise": f"{address}/rich", "picture": True}}
    served = stepped(targets=targets)
    served.send(incident("a", "hall", kind="fire"), evidence(served, "a", "picture", JPEG))
    served.work()
    [plain], [rich] = receiver.alerts("plain"), receiver.alerts("rich")
    assert (plain["title"], plain["attachments"]) == ("Fire at hall", [])
    assert [base64.b64decode(one["base64"]) for one in rich["attachments"]] == [JPEG]


def test_chat_messages_point_at_no_outside_address(receiver):
    send_test({"apprise": f"mmost://127.0.0.1:{receiver.server_port}/the-token?image=yes"})
    assert "Test from Cuewatch" in json.loads(receiver.requests[0].body)["text"]
    assert b"http" not in receiver.requests[0].body


@pytest.mark.parametrize("kind", ["webhook", "apprise"])
def test_a_failure_does_not_repeat_the_address_token(receiver, caplog, kind):
    caplog.set_level(logging.INFO)
    receiver.status = 500
    chat = {"apprise": f"mmost://127.0.0.1:{receiver.server_port}/the-token"}
    with pytest.raises(DeliveryError, match="500") as failure:
        send_test(chat if kind == "apprise" else receiver.target("the-token"))
    assert "the-token" not in f"{failure.value} {caplog.text}"


def test_an_unknown_chat_address_stops_the_start():
    with pytest.raises(SettingsError, match=r"^alerts.targets.it.apprise: not an address that Apprise can use$"):
        send_test({"apprise": "nosuchchat://the-token"})
