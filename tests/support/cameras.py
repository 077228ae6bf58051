"""Cameras that MediaMTX cannot play: over HTTP, with certificates of every kind, and losing packets."""

import datetime
import ipaddress
import re
import socket
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import av
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec


def certificate(folder, name, hosts=(), issuer=None, days_left=1):
    """With no hosts and no issuer it is an authority."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    builder = x509.CertificateBuilder(
        issuer.subject if issuer else subject,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        (now - datetime.timedelta(days=9)).replace(tzinfo=None),
        (now + datetime.timedelta(days=days_left)).replace(tzinfo=None),
    ).add_extension(x509.BasicConstraints(ca=not hosts, path_length=None), critical=True)
    if hosts:
        names = [x509.IPAddress(ipaddress.ip_address(one)) if one[0].isdigit() else x509.DNSName(one) for one in hosts]
        builder = builder.add_extension(x509.SubjectAlternativeName(names), critical=False)
    signed, pem = builder.sign(issuer.key if issuer else key, hashes.SHA256()), serialization.Encoding.PEM
    file, key_file = folder / f"{name}.crt", folder / f"{name}.key"
    file.write_bytes(signed.public_bytes(pem))
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()))
    fingerprint = signed.fingerprint(hashes.SHA256()).hex(":").upper()
    return SimpleNamespace(subject=subject, key=key, file=file, key_file=key_file, fingerprint=fingerprint)


@contextmanager
def http_camera(answer, context=None):
    """`answer(request)` gives a status, headers and chunks. The server has `url`, and the `requests` that it got."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests.append(self)
            status, headers, chunks = answer(self)
            with suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                for chunk in chunks:
                    self.wfile.write(chunk)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if context:
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.requests, server.url = [], f"http{'s' if context else ''}://127.0.0.1:{server.server_port}/picture"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def rtp_packets(video):
    """Those of each picture."""
    pictures = []
    sink = SimpleNamespace(write=lambda data: pictures[-1].append(bytes(data)))
    options = {"rtpflags": "skip_rtcp", "packetsize": "1200", "payload_type": "96"}
    with av.open(str(video)) as source, av.open(sink, "w", "rtp", options=options) as output:
        stream = output.add_stream_from_template(source.streams.video[0])
        for packet in filter(lambda packet: packet.size, source.demux(video=0)):
            pictures.append([])
            packet.stream = stream
            output.mux(packet)
    return pictures


@contextmanager
def udp_camera(video, *, refusal, is_lost=lambda number: False):
    """Plays H.264 in MPEG-TS once, quickly. Asked for TCP, it answers with the status `refusal`, and offers UDP."""
    pictures = rtp_packets(video)
    sdp = "v=0\r\ns=camera\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"

    def converse(connection):
        while request := connection.recv(4096).decode():
            status, headers, body = 200, f"CSeq: {re.search(r'CSeq: (.*)', request)[1].strip()}\r\nSession: 1\r\n", ""
            if request.startswith("DESCRIBE"):
                headers, body = f"{headers}Content-Length: {len(sdp)}\r\n", sdp
            elif request.startswith("SETUP"):
                asked = re.search(r"client_port=(\d+)", request)
                status, port = (200, int(asked[1])) if asked else (refusal, 0)
                headers += f"Transport: RTP/AVP;unicast;client_port={port}-{port + 1}\r\n"
            connection.sendall(f"RTSP/1.0 {status} Answer\r\n{headers}\r\n{body}".encode())
            if request.startswith("PLAY"):
                play(port)

    def play(port):
        with socket.socket(type=socket.SOCK_DGRAM) as sender:
            number = 0
            for packets in pictures:
                for packet in packets:
                    if not is_lost(number := number + 1):
                        sender.sendto(packet, ("127.0.0.1", port))
                time.sleep(0.01)

    def serve():
        with suppress(OSError):
            while True:
                with listener.accept()[0] as connection, suppress(OSError):
                    converse(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live"
        listener.shutdown(socket.SHUT_RDWR)
