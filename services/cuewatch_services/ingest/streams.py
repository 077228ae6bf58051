"""Connects FFmpeg to an RTSP or RTMP camera."""

import errno
import time
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

import av
from av.container import InputContainer

from cuewatch_core.settings.rules import Tls
from cuewatch_core.sources import with_quoted_login
from cuewatch_services.ingest.tls import tunnel
from cuewatch_services.ingest.video import (
    ANSWER_TIMEOUT_S,
    ANY_TAGS,
    IS_PYAV_18,
    MAX_PIXELS,
    NO_ANSWER,
    OPEN_TIMEOUT_S,
    WRONG_LOGIN,
    UnreadableError,
)

# A stall takes twice this to be reported: at the first timeout FFmpeg hands over the picture that it was holding.
_SILENCE_TIMEOUT_S = 4.0
_TLS_PORTS = {"rtsps": 322, "rtmps": 443}
_OPTIONS = {
    "allowed_media_types": "video",
    # Without `tls`, FFmpeg cannot be redirected to a connection that nobody verifies.
    "protocol_whitelist": "rtsp,rtmp,rtp,tcp,udp,crypto",
    "analyzeduration": "500000",
    "max_pixels": str(MAX_PIXELS),
}
# To RTMP, `timeout` means "listen for a publisher".
_RTSP_OPTIONS = {"timeout": str(int(ANSWER_TIMEOUT_S * 1e6)), "rtsp_transport": "tcp"}
# Packets wait in the socket while a picture is decoded, and a key frame's come all at once.
_UDP_OPTIONS = {"rtsp_transport": "udp", "buffer_size": str(4 << 20)}
_TURNED_DOWN = (
    av.error.InvalidDataError,
    av.error.HTTPBadRequestError,
    av.error.HTTPOtherClientError,
    av.error.HTTPServerError,
)
_SHA_256_HINT = "A camera that takes only SHA-256 digest login needs PyAV 19, and so Python 3.12 or later"


def open_stream(source: str, tls: Tls, stack: ExitStack) -> InputContainer:
    scheme, _, rest = with_quoted_login(source).partition("://")
    scheme = scheme.lower()
    options = _OPTIONS | (_RTSP_OPTIONS if scheme.startswith("rtsp") else {})
    url = f"{scheme}://{rest}"
    try:
        if scheme in _TLS_PORTS:
            return _open_tunnelled(url, options, tls, stack)
        return _open_rtsp(url, options) if scheme == "rtsp" else _open(url, options)
    except av.error.HTTPUnauthorizedError:
        if IS_PYAV_18 and "@" in rest:
            raise UnreadableError(f"{WRONG_LOGIN}. {_SHA_256_HINT}") from None
        raise


def _open_rtsp(url: str, options: dict[str, str]) -> InputContainer:
    """TCP loses no packets, so UDP is for a camera that turns TCP down, which each does in its own way."""
    try:
        return _open(url, options)
    except av.FFmpegError as error:
        if error.errno == errno.EPROTONOSUPPORT or isinstance(error, _TURNED_DOWN):
            with suppress(av.FFmpegError, UnreadableError):
                return _open(url, options | _UDP_OPTIONS)
        if error.errno == errno.EPROTONOSUPPORT:
            raise UnreadableError("the camera does not offer TCP, and nothing came over UDP; check firewalls") from None
        raise


def _open_tunnelled(url: str, options: dict[str, str], tls: Tls, stack: ExitStack) -> InputContainer:
    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port or _TLS_PORTS[parts.scheme]
    except ValueError:
        raise UnreadableError("this is not a valid address") from None
    login, at, address = parts.netloc.rpartition("@")
    path = url.removeprefix(f"{parts.scheme}://{parts.netloc}")
    if parts.scheme == "rtmps":
        # Servers choose a site by the host in this.
        options = options | {"rtmp_tcurl": f"rtmps://{address}{parts.path.rpartition('/')[0] or parts.path}"}
    local_port = stack.enter_context(tunnel(host, port, tls))
    return _open(f"{parts.scheme.removesuffix('s')}://{login}{at}127.0.0.1:{local_port}{path}", options)


def _open(url: str, options: dict[str, str]) -> InputContainer:
    started_s = time.monotonic()
    try:
        return av.open(url, mode="r", options=options, timeout=(OPEN_TIMEOUT_S, _SILENCE_TIMEOUT_S), **ANY_TAGS)
    except av.error.InvalidDataError:
        # RTSP reports no answer as a bad answer.
        if time.monotonic() - started_s >= ANSWER_TIMEOUT_S:
            raise UnreadableError(NO_ANSWER) from None
        raise
