"""Cameras that offer only MJPEG over HTTP, or only a snapshot."""

import base64
import hashlib
from io import BytesIO
from itertools import chain, count, islice, repeat
from urllib.request import parse_http_list, parse_keqv_list

import cv2
import pytest
from PIL import Image

from cuewatch_core.errors import InputError
from cuewatch_core.pictures import to_jpeg
from cuewatch_services.ingest.clips import write_clip
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.ingest.probe import probe
from tests.support.cameras import http_camera
from tests.support.video import read_pictures, scenery, with_block

PICTURES = [with_block(scenery(), 10 + 40 * step) for step in range(5)]
JPEGS = [to_jpeg(picture) for picture in PICTURES]
JPEG = {"Content-Type": "image/jpeg"}
MULTIPART = {"Content-Type": "multipart/x-mixed-replace; boundary=frame"}


def shown(url, how_many, buffer=None):
    """Which of PICTURES came, and when."""
    with open_video(url) as video:
        pictures = list(islice(Decoder(video, 0.0, live=False).pictures(buffer), how_many))
    rgbs = [picture.decoded.to_ndarray(format="rgb24") for picture in pictures]
    indices = [min(range(5), key=lambda index: cv2.norm(rgb, PICTURES[index])) for rgb in rgbs]
    return indices, [picture.time_s for picture in pictures]


@pytest.mark.parametrize(
    "header",
    [b"--frame\r\nContent-Type: image/jpeg\r\n\r\n", b"\r\n--other\nContent-Length: 7\n\n", b""],
    ids=["proper", "careless", "bare"],
)
def test_an_mjpeg_stream_gives_every_picture_and_a_clip(tmp_path, header):
    buffer = PacketBuffer()
    with http_camera(lambda _: (200, MULTIPART, [header + jpeg + b"\r\n" for jpeg in JPEGS])) as camera:
        indices, times_s = shown(camera.url, 5, buffer)
    assert (indices, len(camera.requests)) == ([0, 1, 2, 3, 4], 1)
    write_clip(buffer.between(0, 99), 0, 99, 0, tmp_path / "clip.mp4")
    assert len(read_pictures(tmp_path / "clip.mp4")) == len(set(times_s)) == 5


def test_a_snapshot_is_fetched_again_and_again_and_timed_as_it_changes():
    numbers = count()
    with http_camera(lambda _: (200, JPEG, [JPEGS[next(numbers) // 2]])) as camera:
        indices, times_s = shown(camera.url, 3)
    assert indices == [0, 1, 2]
    assert times_s[2] - times_s[1] > 0.15


def md5(text):
    return hashlib.md5(text.encode()).hexdigest()


def basic(request):
    if request.headers["Authorization"] == f"Basic {base64.b64encode(b'viewer:p@ss/#').decode()}":
        return 200, JPEG, JPEGS[:1]
    return 401, {"WWW-Authenticate": 'Basic realm="camera"'}, []


def digest(request):
    scheme, _, rest = request.headers.get("Authorization", "Digest ").partition(" ")
    assert scheme == "Digest"
    expected = md5(f"{md5('viewer:camera:p@ss/#')}:abc:{md5(f'GET:{request.path}')}")
    if parse_keqv_list(parse_http_list(rest)).get("response") == expected:
        return 200, JPEG, JPEGS[:1]
    return 401, {"WWW-Authenticate": 'Digest realm="camera", nonce="abc"'}, []


@pytest.mark.parametrize("answer", [basic, digest])
def test_a_login(answer):
    with http_camera(answer) as camera:
        assert probe(camera.url.replace("//", "//viewer:p@ss/#@")).width == 320
        with pytest.raises(InputError, match="refused the user name or password") as refusal:
            probe(camera.url.replace("//", "//viewer:wrong1@") + "?loginpas=wrong2")
    assert "wrong" not in str(refusal.value)


def test_only_a_redirect_within_the_camera_is_followed():
    def answer(request):
        targets = {"/picture?near": "/moved", "/picture?far": other.url, "/picture?loop": request.path}
        return (302, {"Location": targets[request.path]}, []) if request.path in targets else (200, JPEG, JPEGS[:1])

    with http_camera(answer) as other, http_camera(answer) as camera:
        assert probe(f"{camera.url}?near").width == 320
        with pytest.raises(InputError, match="another host"):
            probe(f"{camera.url}?far")
        with pytest.raises(InputError, match="again and again"):
            probe(f"{camera.url}?loop")
    assert other.requests == []


@pytest.mark.parametrize("kind", ["application/vnd.apple.mpegurl", "image/jpeg", "multipart/x-mixed-replace"])
def test_a_playlist_is_refused_whatever_it_calls_itself(kind):
    with http_camera(lambda _: (200, JPEG, JPEGS[:1])) as other:
        playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{other.url}\n#EXT-X-ENDLIST\n".encode()
        answer = 200, {"Content-Type": kind}, [playlist]
        with http_camera(lambda _: answer) as camera, pytest.raises(InputError, match="playlists are not followed"):
            probe(camera.url)
    assert other.requests == []


def test_an_endless_or_oversize_picture_is_refused():
    endless = 200, JPEG, chain([JPEGS[0][:99]], repeat(bytes(1 << 20)))
    with http_camera(lambda _: endless) as camera, pytest.raises(InputError, match="within 32 MB"):
        probe(camera.url)
    Image.new("1", (9000, 8000)).save(huge := BytesIO(), "png")
    with http_camera(lambda _: (200, {}, [huge.getvalue()])) as camera, pytest.raises(InputError, match="9000x8000"):
        probe(camera.url)
