"""Connecting to cameras."""

import base64
import hashlib
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import islice, pairwise
from time import monotonic

import pytest

from cuewatch_core.errors import InputError
from cuewatch_core.settings import load_settings
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.probe import probe
from cuewatch_services.ingest.video import IS_PYAV_18
from tests.support.cameras import udp_camera
from tests.support.rtsp import AWKWARD_LOGINS
from tests.support.video import scenery, with_block, write_video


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
            listener.close()
            camera.recv(4096)
            camera.sendall(challenge)
            assert b"Basic " + base64.b64encode(b"viewer::a@b:/#?%") + b"\r\n" in camera.recv(4096)


def test_another_kind_of_server_is_told_from_a_silent_camera(listener):
    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe, f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live")
        with listener.accept()[0] as server:
            listener.close()
            server.recv(4096)
            server.sendall(b"SSH-2.0-server\r\n\r\n")
    with pytest.raises(InputError, match="check the port"):
        probing.result()


def test_a_camera_that_hangs_up_is_called_less_and_less_often(listener):
    source, called_s = f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live", []
    feed = Feed("yard", source, IngestSettings(), lambda frame: None)
    feed.start()
    for _ in range(4):
        # Once for TCP, and once for UDP.
        listener.accept()[0].close()
        called_s.append(monotonic())
        listener.accept()[0].close()
    feed.stop()
    assert all(
        later - earlier >= least for (earlier, later), least in zip(pairwise(called_s), (0.5, 1, 2), strict=True)
    )


@pytest.mark.parametrize("refusal", [461, 400, 200])
def test_a_camera_with_only_udp_connects_and_lost_packets_cost_only_pictures(tmp_path, refusal):
    video = write_video(tmp_path / "walk.ts", [with_block(scenery(), 10 + 3 * step) for step in range(90)])
    camera = udp_camera(video, refusal=refusal, is_lost=lambda number: number > 30 and number % 11 == 0)
    with camera as url, open_video(url) as opened:
        times_s = [picture.time_s for picture in islice(Decoder(opened, 0.0, live=False).pictures(), 60)]
    assert (len(times_s), opened.is_over_tcp) == (60, False)
    assert times_s[-1] > 6


def test_a_sha_256_digest_login_is_answered_or_the_error_says_what_it_needs(listener):
    def sha256(text):
        return hashlib.sha256(text.encode()).hexdigest()

    url, requests = f"rtsp://127.0.0.1:{listener.getsockname()[1]}/live", []
    challenge = 'WWW-Authenticate: Digest realm="camera", nonce="abc", algorithm=SHA-256'
    with ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe, url.replace("//", "//viewer:secret@"))
        with listener.accept()[0] as camera:
            while request := camera.recv(4096).decode():
                requests.append(request)
                camera.sendall(f"RTSP/1.0 401 Unauthorized\r\nCSeq: {len(requests)}\r\n{challenge}\r\n\r\n".encode())
    expected = sha256(f"{sha256('viewer:camera:secret')}:abc:{sha256(f'OPTIONS:{url}')}")
    assert (expected in requests[-1], "Python 3.12" in str(probing.exception())) == (not IS_PYAV_18, IS_PYAV_18)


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
