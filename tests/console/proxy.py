"""A reverse proxy that serves the gateway under a sub-path, and nothing else."""

import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PREFIX = "/tools/cuewatch"


class _Forward(BaseHTTPRequestHandler):
    def forward(self):
        proxy = self.server
        if self.path != PREFIX and not self.path.startswith(f"{PREFIX}/"):
            proxy.strays.append(self.path)
            self.send_error(404)
            return
        path = (self.path.removeprefix(PREFIX) or "/") if proxy.strips else self.path
        headers = {name: value for name, value in self.headers.items() if name != "Host"} | proxy.adds
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(HTTPConnection("127.0.0.1", proxy.target_port)) as gateway, suppress(OSError):
            gateway.request(self.command, path, body, headers)
            answer = gateway.getresponse()
            self.send_response_only(answer.status)
            for name, value in answer.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.end_headers()
            while chunk := answer.read1():
                self.wfile.write(chunk)

    do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = forward


@contextmanager
def proxy_server(*, strips, adds):
    """Set its `target_port`. `strays` are the paths outside the sub-path that it was asked for."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Forward) as proxy:
        proxy.strips, proxy.adds, proxy.strays = strips, adds, []
        proxy.url = f"http://127.0.0.1:{proxy.server_address[1]}{PREFIX}"
        threading.Thread(target=proxy.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield proxy
        finally:
            proxy.shutdown()
