"""A real RTSP and RTMP server (MediaMTX), and cameras that publish files to it."""

import base64
import hashlib
import json
import shutil
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress

import av

from cuewatch_cluster.local.program import free_port

USER, PASSWORD = "viewer", "p@ss#w0rd$1"
AWKWARD_LOGINS = {"symbols": "@/#?% é+", "percent": "100%beef", "digits": "007123"}


def wait_until(condition, what, timeout_s=60, every_s=0.05):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(every_s)
    return result


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _hashed(password):
    """MediaMTX's settings take few symbols in a plain password."""
    return f"sha256:{base64.b64encode(hashlib.sha256(password.encode()).digest()).decode()}"


class RtspServer:
    """Anyone may read any path but `locked`, which needs USER and PASSWORD, or one of AWKWARD_LOGINS."""

    def __init__(self, folder, settings=None):
        self._settings = settings or {}
        self.port, self.rtmp_port = free_port(), free_port()
        self._folder = folder

    def __enter__(self):
        program = shutil.which("mediamtx")
        assert program, "mediamtx is not on PATH; see docs/development.md"
        anyone = [{"action": "publish"}, {"action": "read", "path": "~^([^l]|l[^o]|lo[^c]).*"}]
        config = {
            "logLevel": "info",
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "rtmpAddress": f"127.0.0.1:{self.rtmp_port}",
            **dict.fromkeys(["hls", "webrtc", "srt"], False),
            "authInternalUsers": [
                {"user": "any", "permissions": anyone},
                *(
                    {"user": user, "pass": _hashed(password), "permissions": [{"action": "read"}]}
                    for user, password in {USER: PASSWORD, **AWKWARD_LOGINS}.items()
                ),
            ],
            "paths": {"all_others": {}},
            **self._settings,
        }
        (self._folder / "mediamtx.yml").write_text(json.dumps(config))
        with (self._folder / "log").open("w") as log:
            self._process = subprocess.Popen([program], cwd=self._folder, stdout=log, stderr=log)
        wait_until(lambda: is_listening(self.port) and is_listening(self.rtmp_port), "mediamtx")
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()

    def url(self, path):
        return f"rtsp://127.0.0.1:{self.port}/{path}"

    @contextmanager
    def camera(self, path, video, stamp_error_s=lambda time_s: 0):
        """Publishes a file without B-frames in real time, in a loop, and gives its URL."""
        stop, sending = threading.Event(), threading.Event()
        thread = threading.Thread(
            target=_publish, args=(video, self.url(path), stamp_error_s, stop, sending), daemon=True
        )
        thread.start()
        try:
            assert sending.wait(30), "the camera did not start"
            yield self.url(path)
        finally:
            stop.set()
            thread.join()


def _publish(video, url, stamp_error_s, stop, sending):
    with suppress(av.FFmpegError), av.open(url, "w", format="rtsp", options={"rtsp_transport": "tcp"}) as output:
        started, offset, last_pts, stream = time.monotonic(), 0, 0, None
        while True:
            with av.open(str(video)) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux(video=0)):
                    packet.pts, packet.dts = packet.pts + offset, packet.dts + offset
                    # MPEG-TS gives no durations, and a repeated stamp would end the camera at its first loop.
                    end, last_pts = packet.pts + (packet.duration or packet.pts - last_pts), packet.pts
                    time_s = float(packet.dts * packet.time_base)
                    if stop.wait(started + time_s - time.monotonic()):
                        return
                    error = round(stamp_error_s(time_s) / packet.time_base)
                    packet.pts, packet.dts = packet.pts + error, packet.dts + error
                    packet.stream = stream
                    output.mux(packet)
                    sending.set()
            offset = end
