"""The network between the browser and the gateway, which a test can cut or stall."""

import select
import socket
import threading
from contextlib import contextmanager, suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer


class _Pipe(BaseRequestHandler):
    def handle(self):
        with socket.create_connection(("127.0.0.1", self.server.target_port)) as gateway, suppress(OSError):
            other = {self.request: gateway, gateway: self.request}
            while self.server.state != "cut":
                for end in select.select(list(other), [], [], 0.05)[0]:
                    if not (chunk := end.recv(65536)):
                        return
                    if self.server.state == "open":
                        other[end].sendall(chunk)


@contextmanager
def relay_to(port):
    """Set its `state` to open, cut or stalled."""
    with ThreadingTCPServer(("127.0.0.1", 0), _Pipe) as relay:
        relay.target_port, relay.state, relay.url = port, "open", f"http://127.0.0.1:{relay.server_address[1]}"
        threading.Thread(target=relay.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield relay
        finally:
            relay.state = "cut"
            relay.shutdown()
