"""Connecting to cameras."""

import base64
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from time import monotonic

import pytest

from cuewatch_core.errors import InputError
from cuewatch_core.settings import load_settings
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.probe import probe
from tests.support.rtsp import AWKWARD_LOGINS
from tests.support.video import scenery, write_video


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(60)
        yield listener


@pytest.mark.slow
@pytest.mark.parametrize(("user", "password"), AWKWARD_LOGINS.items())
def test_a_password_connects_as_typed_in_the_settings(rtsp_server, tmp_path, user, password):
    with rtsp_server.camera("locked", write_video(tmp_path / "still.mp4", [scenery()])) as url:
        source = url.replace("//", f"//{user}:{password}@")
        (tmp_path / "settings.yaml").write_text(f"cameras:\n- id: yard\n  source: {source}\n", encoding="utf-8")
        (camera,) = load_settings(tmp_path / "settings.yaml").cameras
        assert probe(camera.source.get_secret_value()).codec == "h264"


def test_a_password_with_colons_is_sent_whole(listener):
    """MediaMTX cannot take such a password, so this reads it off the wire."""
    challenge = b'RTSP/1.0 401 Unauthorized\r\nCSeq: 1\r\nWWW-Authenticate: Basic realm="camera"\r\n\r\n'
    with ThreadPoolExecutor(1) as pool:
        pool.submit(probe, f"rtsp://viewer::a@b:/#?%@127.0.0.1:{listener.getsockname()[1]}/live")
        with listener.accept()[0] as camera:
            camera.recv(4096)
            camera.sendall(challenge)
            assert b"Basic " + base64.b64encode(b"viewer::a@b:/#?%") + b"\r\n" in camera.recv(4096)


def test_another_kind_of_server_is_told_from_a_silent_camera(listener):
    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe, f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live")
        with listener.accept()[0] as server:
            server.recv(4096)
            server.sendall(b"SSH-2.0-server\r\n\r\n")
    with pytest.raises(InputError, match="check the port"):
        probing.result()


def test_a_camera_that_hangs_up_is_called_less_and_less_often(listener):
    source, called_s = f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live", []
    feed = Feed("yard", source, IngestSettings(), lambda frame: None)
    feed.start()
    for _ in range(4):
        with listener.accept()[0]:
            called_s.append(monotonic())
    feed.stop()
    assert all(
        later - earlier >= least for (earlier, later), least in zip(pairwise(called_s), (0.5, 1, 2), strict=True)
    )


@pytest.mark.slow
def test_an_mjpeg_camera(rtsp_server, tmp_path):
    options = {
        "codec": "mjpeg",
        "pixel_format": "yuvj420p",
        "encoder": {"huffman": "default", "force_duplicated_matrix": "1"},
    }
    with rtsp_server.camera("mjpeg", write_video(tmp_path / "still.avi", [scenery()] * 5, **options)) as url:
        found = probe(url)
    assert (found.codec, found.width, found.height) == ("mjpeg", 320, 240)
