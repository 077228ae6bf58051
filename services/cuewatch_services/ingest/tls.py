"""Recognises a camera by its certificate, on the connection that carries its login."""

import hashlib
import selectors
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from cuewatch_core.settings.rules import Tls
from cuewatch_services.ingest.video import ANSWER_TIMEOUT_S, NO_ANSWER, OPEN_TIMEOUT_S, REFUSED, UnreadableError

# Python's own list leaves out the RSA key exchange and the 1024-bit keys of many cameras.
_CIPHERS = "DEFAULT:@SECLEVEL=1"
_CHUNK_BYTES = 1 << 16


def _fingerprint(connection: ssl.SSLSocket) -> str:
    return hashlib.sha256(connection.getpeercert(binary_form=True) or b"").digest().hex(":").upper()


class _OtherCertificateError(ssl.SSLError):
    """Its argument is the fingerprint that was found."""


def _trusting_context() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers(_CIPHERS)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def client_context(tls: Tls) -> ssl.SSLContext:
    """A pin stands alone: the certificate's issuer, names and dates do not matter."""

    class PinnedSocket(ssl.SSLSocket):
        def do_handshake(self, block: bool = False) -> None:
            super().do_handshake(block)
            if (found := _fingerprint(self)) != tls.fingerprint:
                raise _OtherCertificateError(found)

    context = _trusting_context()
    if tls.fingerprint:
        context.sslsocket_class = PinnedSocket
        return context
    context.verify_mode, context.check_hostname = ssl.CERT_REQUIRED, True
    if tls.ca_file is None:
        context.load_default_certs()
        return context
    # So the file may hold an intermediate authority, or the camera's own certificate.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    with suppress(OSError, ValueError):
        if tls.ca_file.is_file():
            context.load_verify_locations(tls.ca_file)
            return context
    # One text for every cause, so that the API's callers learn nothing about this machine's files.
    raise UnreadableError(f"`tls.ca_file`: {tls.ca_file} is not a readable file of PEM certificates")


def _connect(host: str, port: int, context: ssl.SSLContext) -> ssl.SSLSocket:
    with socket.create_connection((host, port), ANSWER_TIMEOUT_S) as plain:
        return context.wrap_socket(plain, server_hostname=host)


def connection_cause(error: OSError, host: str, port: int) -> str:
    """Why a connection failed, and what to do about it."""
    if isinstance(error, _OtherCertificateError):
        return (
            f"the camera's certificate is not the one in `tls.fingerprint`, but {error.args[0]}; "
            "pin that one only if you know that the certificate was replaced"
        )
    if isinstance(error, ssl.SSLCertVerificationError):
        found = "its certificate's SHA-256 fingerprint"
        with suppress(OSError), _connect(host, port, _trusting_context()) as connection:
            found = _fingerprint(connection)
        return (
            f"the camera's certificate is not trusted ({error.verify_message.rstrip('.')}); set `tls.ca_file` to the "
            f"authority that signed it, or, if you know this to be your camera, set `tls.fingerprint` to {found}"
        )
    if isinstance(error, ssl.SSLError):
        return f"TLS failed ({error.reason}); check the port, and that the camera offers TLS 1.2 or later"
    if isinstance(error, ConnectionRefusedError):
        return REFUSED
    return NO_ANSWER if isinstance(error, TimeoutError) else error.strerror or "the connection failed"


@contextmanager
def tunnel(host: str, port: int, tls: Tls) -> Iterator[int]:
    """A local port whose first caller reaches the camera over a verified connection.

    FFmpeg's own TLS cannot pin a certificate, or say what is wrong with one.
    """
    try:
        camera = _connect(host, port, client_context(tls))
    except OSError as error:
        raise UnreadableError(connection_cause(error, host, port)) from None
    # The port is held to the end, so that no other program can take it and be sent the login.
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(OPEN_TIMEOUT_S)
        threading.Thread(target=_relay, args=(listener, camera), name="tls", daemon=True).start()
        yield listener.getsockname()[1]


def _relay(listener: socket.socket, camera: ssl.SSLSocket) -> None:
    """Ends when either side hangs up."""
    with suppress(OSError), camera, listener.accept()[0] as reader, selectors.DefaultSelector() as selector:
        selector.register(camera, selectors.EVENT_READ, reader)
        selector.register(reader, selectors.EVENT_READ, camera)
        while True:
            for key, _ in selector.select():
                receiver: socket.socket = key.data
                sender = camera if receiver is reader else reader
                # A readable TLS socket may hold only a part of a record, or one with no data.
                sender.setblocking(False)
                try:
                    chunk = sender.recv(_CHUNK_BYTES)
                except (ssl.SSLWantReadError, BlockingIOError):
                    continue
                if not chunk:
                    return
                receiver.settimeout(OPEN_TIMEOUT_S)
                receiver.sendall(chunk)
