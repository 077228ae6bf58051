"""Serves the web application."""

import gc
import os
import socket

import uvicorn

from cuewatch_core.errors import CuewatchError
from cuewatch_gateway.api.app import create_app
from cuewatch_gateway.gateway import Gateway


def listen(host: str, port: int) -> socket.socket:
    """Bind early, so that a taken port is the first and only error."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = error.strerror if isinstance(error, socket.gaierror) else os.strerror(error.errno or 0)
        raise CuewatchError(f"cannot listen on {host}, port {port}: {cause}") from None
    # Connections inherit this. Without it, each answer's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


class Server(uvicorn.Server):
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        config = uvicorn.Config(
            create_app(gateway),
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="warning",
            server_header=False,
            forwarded_allow_ips=list(gateway.settings.gateway.trusted_proxies),
            timeout_graceful_shutdown=5,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Long lists set off full collections, and walking all that start-up made would stop every thread for 0.1 s.
        gc.freeze()
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._gateway.hub.end_streams()
        await super().shutdown(sockets)
