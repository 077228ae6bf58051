"""What a warm `scan` and `serve` connect to and open, as the kernel sees it, so that native libraries count too."""

import json
import re
import shutil
import subprocess
import sys
from urllib.parse import urlsplit

import psutil
import pytest

from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.runtime import export_missing
from cuewatch_services.pipeline.wiring import required_networks
from tests.alerts.receivers import http_server
from tests.gateway.process import Serve
from tests.support.rtsp import free_port, wait_until
from tests.support.video import WHOLE_PICTURE, write_video

pytestmark = pytest.mark.slow

DEFAULTS = {"zones": [{"name": "all", "rule": "restricted", "polygon": WHOLE_PICTURE}]}


@pytest.fixture(autouse=True)
def warm():
    export_missing(Settings().models, required_networks(Settings()))


@pytest.fixture
def trace(tmp_path):
    return tmp_path / "trace"


@pytest.fixture
def traced(trace):
    """The start of a command. With -D, signals reach the program itself."""
    assert shutil.which("strace"), "strace is not on PATH; see docs/development.md"
    calls = "trace=connect,sendto,sendmsg,sendmmsg,open,openat"
    return ["strace", "-D", "-f", "--seccomp-bpf", "-qq", "-s", "0", "-e", calls, "-o", trace]


def peers(trace):
    """A name looked up would show as a name server, and anything but IPv4 as its text."""
    addresses = re.findall(r"\{sa_family=AF_INET[^}]*\}", trace.read_text(encoding="utf-8"))
    return {re.sub(r'.*htons\((\d+)\).*inet_addr\("(.*)"\).*', r"\2:\1", address) for address in addresses}


def test_a_scan_connects_to_its_camera_and_nothing_else(rtsp_server, walkers_video, traced, trace, tmp_path):
    (tmp_path / "zone.yaml").write_text(json.dumps({"defaults": DEFAULTS}), encoding="utf-8")
    with rtsp_server.camera("scanned", walkers_video) as url:
        scan = ["scan", walkers_video, url, "--duration", "2", "--config", "zone.yaml", "--out", "out"]
        subprocess.run([*traced, sys.executable, "-m", "cuewatch", *scan], cwd=tmp_path, check=True)
    assert peers(trace) == {urlsplit(url).netloc}


def test_a_server_connects_to_what_is_configured_and_an_upload_opens_nothing(
    rtsp_server, walkers, walkers_video, traced, trace, tmp_path
):
    other = write_video(tmp_path / "other.ts", walkers[:3])
    names = [other, f"http://127.0.0.1:{free_port()}/other.ts", f"rtsp://127.0.0.1:{free_port()}/other"]
    lists = [
        *(f"ffconcat version 1.0\nfile {name}\n" for name in names),
        *(f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{name}\n#EXT-X-ENDLIST\n" for name in names),
        f"v=0\ns=other\nc=IN IP4 127.0.0.1\nm=video {free_port()} RTP/AVP 96\na=rtpmap:96 H264/90000\n",
    ]
    with rtsp_server.camera("served", walkers_video) as url, http_server() as receiver:
        cameras, alerts = [{"id": "yard", "source": url}], {"targets": {"hook": receiver.target()}}
        serve = Serve(tmp_path, {"defaults": DEFAULTS, "cameras": cameras, "alerts": alerts})
        serve.command[:0] = traced
        with serve:
            wait_until(receiver.alerts, "an alert")
            listening = {one.laddr.port for one in psutil.Process(serve.process.pid).net_connections() if not one.raddr}
            assert listening == {urlsplit(serve.url).port}
            for name, content in zip(
                ["a.ffconcat", "a.mp4", "a.txt", "a.m3u8", "a.ts", "a.m3u", "a.sdp"], lists, strict=True
            ):
                refusal = serve.client.post("/v1/analyses", files={"file": (name, content.encode())})
                assert (refusal.status_code, "playlists are not followed" in refusal.text) == (422, True)
            serve.client.post("/v1/analyses", files={"file": ("clip.ts", other.read_bytes())}).raise_for_status()
    assert peers(trace) == {urlsplit(url).netloc, f"127.0.0.1:{receiver.server_port}"}
    opened = trace.read_text(encoding="utf-8")
    assert ("settings.yaml" in opened, other.name in opened) == (True, False)
