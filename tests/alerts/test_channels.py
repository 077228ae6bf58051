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
from standardwebhooks import Webhook

from cuewatch_core.errors import SettingsError
from cuewatch_core.settings.alerts import AlertSettings
from cuewatch_gateway.alerts.channels import DeliveryError, Parcel, chat, mail, open_channel, webhook
from cuewatch_gateway.alerts.wording import trial_alert
from cuewatch_gateway.store.tables import CameraRow
from tests.alerts.receivers import SECRET, dribbling_server, mail_server
from tests.gateway.harness import evidence, incident

JPEG = b"\xff\xd8 a picture \xff\xd9"


def send_test(target, words=None, **keys):
    settings = AlertSettings(targets={"it": target}, **keys)
    alert = trial_alert(settings, "it", 0).model_copy(update=words and {"title": words, "text": words})
    open_channel(settings, "it").send(Parcel("key", alert))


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


def test_a_whsec_secret_verifies_with_the_standards_library(receiver):
    secret = "whsec_" + base64.b64encode(bytes(range(32))).decode()
    send_test(receiver.target() | {"secret": secret})
    send_test(receiver.target())
    for key, request in zip((secret, SECRET.encode()), receiver.requests, strict=True):
        assert Webhook(key).verify(request.body, dict(request.headers))["type"] == "test"


@pytest.mark.parametrize(("secret", "requests"), [("whsec_" + "A" * 32, 3), ("whsec_is-not-base64!", 2)])
def test_a_receiver_that_takes_a_whsec_secret_as_text_still_gets_alerts(stepped, receiver, secret, requests):
    def is_genuine(headers, body):
        signed = f"{headers['Webhook-Id']}.{headers['Webhook-Timestamp']}.".encode() + body
        expected = base64.b64encode(hmac.digest(secret.encode(), signed, "sha256")).decode()
        return headers["Webhook-Signature"] == f"v1,{expected}"

    receiver.accepts, receiver.refusal = is_genuine, 401
    served = stepped(targets={"hook": receiver.target() | {"secret": secret}})
    served.send(incident("a", "hall"), incident("b", "hall", kind="fire"))
    served.work()
    assert (len(receiver.alerts()), len(receiver.requests)) == (2, requests)


@pytest.mark.parametrize("channel", [webhook, chat, mail])
def test_one_deadline_covers_a_receiver_that_answers_byte_by_byte(channel, monkeypatch):
    monkeypatch.setattr(channel, "DEADLINE_S", 0.2)
    with dribbling_server(b"220 " if channel is mail else b"HTTP/1.1 200 OK\r\nX-Slow: ") as port:
        target = {
            webhook: {"webhook": f"http://127.0.0.1:{port}", "secret": SECRET},
            chat: {"apprise": f"json://127.0.0.1:{port}"},
            mail: {"email": "guard@example.org"},
        }[channel]
        smtp = {"host": "127.0.0.1", "port": port, "security": "none", "sender": "cuewatch@example.org"}
        with pytest.raises(DeliveryError, match="did not answer in"):
            send_test(target, smtp=smtp)


@pytest.mark.parametrize(
    "title",
    ["Fire at =?utf-8?q?Gate=0D=0AX-Extra:_1?=", "é =?utf-8?b?DQpYLUV4dHJhOiAx?= " * 6 + "é", "Yard " * 30 + "2"],
)
def test_a_subject_arrives_as_it_was_written(mailbox, title):
    send_test({"email": "guard@example.org"}, title, smtp=mailbox.smtp)
    [message] = mailbox.messages
    assert (message["Subject"], message["X-Extra"], message["To"]) == (title, None, "guard@example.org")


def test_names_are_no_mentions_or_markup_in_chat(receiver):
    target = {"apprise": f"mmost://127.0.0.1:{receiver.server_port}/token"}
    send_test(target, "# @all <!here> [Gate](x) **a** `b` _c_ yard_2", console_url="https://watch.example/_a_")
    text, _, link = json.loads(receiver.requests[0].body)["text"].rpartition("\n")
    assert not any(markup in text for markup in ("\n#", "@all", "<!", "](", "*", "`", "_c"))
    assert ("yard_2" in text, link) == (True, "https://watch.example/_a_/#/")


def test_chat_that_takes_no_picture_says_where_it_is(stepped, receiver):
    served = stepped(targets={"it": {"apprise": f"mmost://127.0.0.1:{receiver.server_port}/token", "picture": True}})
    served.send(incident("a", "hall"), evidence(served, "a", "picture", JPEG))
    served.work()
    assert "The picture cannot be sent here" in receiver.alerts("hooks/token")[0]["text"]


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
