"""Serving under a sub-path, behind a proxy that strips it or one that does not.

Routes and the guard see paths without it. Where we are not told of it, we answer with relative addresses.
"""

import re

from fastapi import Request
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cuewatch_core.settings.serving import BASE_PATH_PATTERN, OWN_PATHS


def base_path(request: Request) -> str:
    """Such as `/cuewatch`. Empty at the root, or if only the proxy knows."""
    return request.state.base_path


def stated_path(header: str | None) -> str:
    """What is not a plain path is ignored, for it goes into pages, redirects and cookies."""
    return header.rstrip("/") if header and re.fullmatch(BASE_PATH_PATTERN, header) else ""


class BasePath:
    def __init__(self, app: ASGIApp, configured: str) -> None:
        self._app = app
        self._configured = configured

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        base = self._configured or stated_path(Headers(scope=scope).get("X-Forwarded-Prefix"))
        path: str = scope["path"]
        if base and f"{path}/".startswith(f"{base}/") and base.split("/")[1] not in OWN_PATHS:
            path = path.removeprefix(base) or "/"

        async def answer(message: Message) -> None:
            # The router's redirect for a slash too many names our own host and path, not the proxy's.
            if message["type"] == "http.response.start" and message["status"] == 307 and path.endswith("/"):
                headers = MutableHeaders(scope=message)
                address, mark, query = headers["Location"].partition("?")
                steps_up = "../" * (len(path) - len(path.rstrip("/")))
                headers["Location"] = steps_up + address.rpartition("/")[2] + mark + query
            await send(message)

        state = scope.get("state", {}) | {"base_path": base}
        await self._app({**scope, "path": path, "state": state}, receive, answer)
