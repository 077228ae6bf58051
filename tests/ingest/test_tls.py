"""A camera's login goes only to a camera that has proved who it is."""

import os
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from pydantic import ValidationError

from cuewatch_core.errors import InputError
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Rules
from cuewatch_services.ingest.probe import probe
from tests.support.cameras import certificate, http_camera
from tests.support.rtsp import PASSWORD, USER, RtspServer, free_port
from tests.support.video import scenery, write_video


def serving(own):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(own.file, own.key_file)
    return context


@contextmanager
def https_camera(own):
    with http_camera(lambda _: (200, {}, [to_jpeg(scenery())]), serving(own)) as camera:
        yield camera


@pytest.mark.parametrize(
    ("host", "days_left", "cause"),
    [
        ("127.0.0.1", 1, None),
        ("127.0.0.2", 1, "mismatch"),
        ("other.example", 1, "mismatch"),
        ("127.0.0.1", -1, "expired"),
    ],
)
def test_an_authority_vouches_for_one_host_for_a_time_and_a_pin_for_ever(tmp_path, host, days_left, cause):
    authority = certificate(tmp_path, "authority")
    own = certificate(tmp_path, "camera", [host], authority, days_left)
    with https_camera(own) as camera:
        with pytest.raises(InputError, match=f"not trusted.*tls.ca_file.*tls.fingerprint` to {own.fingerprint}"):
            probe(camera.url)
        if cause:
            with pytest.raises(InputError, match=cause):
                probe(camera.url, Rules(tls={"ca_file": authority.file}))
            assert camera.requests == []
        else:
            assert probe(camera.url, Rules(tls={"ca_file": authority.file})).width == 320
        assert probe(camera.url, Rules(tls={"fingerprint": own.fingerprint.replace(":", "").lower()})).width == 320
        with pytest.raises(InputError, match=f"not the one in `tls.fingerprint`, but {own.fingerprint}"):
            probe(camera.url, Rules(tls={"fingerprint": authority.fingerprint}))


def test_the_systems_authorities_are_trusted_by_default(tmp_path, monkeypatch):
    authority = certificate(tmp_path, "authority")
    monkeypatch.setenv("SSL_CERT_FILE", str(authority.file))
    with https_camera(certificate(tmp_path, "camera", ["127.0.0.1"], authority)) as camera:
        assert probe(camera.url).width == 320


@pytest.mark.parametrize("scheme", ["rtsps", "rtmps", "https"])
def test_an_impostor_is_sent_nothing(tmp_path, scheme):
    own, impostor = (certificate(tmp_path, name, ["127.0.0.1"]) for name in ("camera", "impostor"))
    rules = Rules(tls={"fingerprint": own.fingerprint})
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor(1) as pool:
        probing = pool.submit(probe, f"{scheme}://viewer:secret@127.0.0.1:{listener.getsockname()[1]}/a/b", rules)
        try:
            with serving(impostor).wrap_socket(listener.accept()[0], server_side=True) as connection:
                heard = connection.recv(4096)
        except OSError:
            heard = b""
    assert heard == b""
    assert impostor.fingerprint in str(probing.exception())


def test_a_ca_file_tells_nothing_about_other_files(tmp_path):
    path, causes = tmp_path / "file", set()
    for make in (lambda: None, lambda: path.write_text("notes"), lambda: os.mkfifo(path), path.mkdir):
        path.unlink(missing_ok=True)
        make()
        with pytest.raises(InputError, match="PEM") as refusal:
            probe(f"rtsps://127.0.0.1:{free_port()}/live", Rules(tls={"ca_file": path}))
        causes.add(str(refusal.value).partition(": ")[2])
    assert len(causes) == 1


@pytest.mark.parametrize(
    "tls", [{"fingerprint": "AB:CD"}, {"fingerprint": ""}, {"fingerprint": "a" * 64, "ca_file": "a"}]
)
def test_an_unclear_setting_is_refused(tls):
    with pytest.raises(ValidationError, match="fingerprint"):
        Rules(tls=tls)


def test_rtsps_and_rtmps_from_a_real_server(tmp_path):
    own = certificate(tmp_path, "camera", ["127.0.0.1"])
    rtsps, rtmps, settings = free_port(), free_port(), {}
    for scheme, port in (("rtsp", rtsps), ("rtmp", rtmps)):
        settings |= {f"{scheme}Encryption": "optional", f"{scheme}sAddress": f"127.0.0.1:{port}"}
        settings |= {f"{scheme}ServerCert": str(own.file), f"{scheme}ServerKey": str(own.key_file)}
    video = write_video(tmp_path / "still.mp4", [scenery()] * 4, fps=25, key_every=2)
    with RtspServer(tmp_path, settings) as server, server.camera("locked", video), server.camera("live/a", video):
        for url in (f"rtsps://{USER}:{PASSWORD}@127.0.0.1:{rtsps}/locked", f"rtmps://127.0.0.1:{rtmps}/live/a"):
            with pytest.raises(InputError, match=own.fingerprint):
                probe(url)
            for tls in ({"fingerprint": own.fingerprint}, {"ca_file": own.file}):
                assert probe(url, Rules(tls=tls)).codec == "h264"
