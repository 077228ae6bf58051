"""Real mail and HTTP servers on loopback, which keep what they are sent."""

import asyncio
import email
import email.policy
import json
import socketserver
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from aiosmtpd.controller import Controller

from tests.gateway.harness import PATIENCE_S
from tests.support.rtsp import free_port

SECRET = "a secret of the receiver"


class Mailbox:
    def __init__(self, port):
        self.smtp = {"host": "127.0.0.1", "port": port, "security": "none", "sender": "cuewatch@example.org"}
        self.messages, self.recipients, self.unknown = [], [], set()
        self.busy, self.confirming = False, threading.Event()
        self.confirming.set()

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.unknown:
            return "450 Mailbox busy"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        if self.busy:
            return "451 Try again later"
        self.recipients.append(envelope.rcpt_tos)
        self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
        while not self.confirming.is_set():
            await asyncio.sleep(0.01)
        return "250 OK"

    def subjects(self):
        return [message["Subject"] for message in self.messages]


@contextmanager
def mail_server(**options):
    mailbox = Mailbox(free_port())
    server = Controller(mailbox, "127.0.0.1", mailbox.smtp["port"], server_hostname="mail", **options)
    server.ready_timeout = PATIENCE_S
    server.start()
    try:
        yield mailbox
    finally:
        server.stop()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status if self.server.accepts(self.headers, body) else self.server.refusal
        self.server.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body, status=status))
        self.server.answering.wait()
        self.send_response(status)
        self.send_header("Content-Length", "0")
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


class Receiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.requests, self.status, self.answering = [], 200, threading.Event()
        self.accepts, self.refusal = lambda headers, body: True, 400
        self.answering.set()

    def target(self, name="hook"):
        return {"webhook": f"http://127.0.0.1:{self.server_port}/{name}", "secret": SECRET}

    def alerts(self, name="hook"):
        """Those that were accepted."""
        return [json.loads(one.body) for one in self.requests if one.path == f"/{name}" and one.status == 200]

    def titles(self, name="hook"):
        return [alert["title"] for alert in self.alerts(name)]


@contextmanager
def http_server():
    with Receiver() as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.answering.set()
            receiver.shutdown()


@contextmanager
def dribbling_server(opening):
    """Yields the port of a server that says `opening`, and then one byte after another, without end."""
    done = threading.Event()

    class Dribble(socketserver.BaseRequestHandler):
        def handle(self):
            with suppress(OSError):
                self.request.sendall(opening)
                while not done.wait(0.02):
                    self.request.sendall(b"x")

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Dribble) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            done.set()
            server.shutdown()
