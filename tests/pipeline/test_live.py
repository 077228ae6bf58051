"""Live cameras, on a real RTSP server."""

import socket
from contextlib import closing
from urllib.parse import quote

import cv2
import pytest

import cuewatch
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE
from cuewatch_core.v1.incidents_pb2 import EVIDENCE_KIND_CLIP, INCIDENT_STATE_CLOSED, Evidence, Incident
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.ingest.probe import probe
from cuewatch_services.pipeline.live import LivePipeline
from tests.support.rtsp import PASSWORD, USER, free_port, wait_until
from tests.support.settings import zone_settings
from tests.support.video import read_pictures, scenery, write_video

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("protocol", ["rtsp", "rtmp"])
def test_a_stream_is_scanned_for_its_duration(rtsp_server, walkers_video, tmp_path, protocol):
    with rtsp_server.camera(f"live/{protocol}", walkers_video) as url:
        url = url if protocol == "rtsp" else f"rtmp://127.0.0.1:{rtsp_server.rtmp_port}/live/{protocol}"
        result = cuewatch.scan(url, zone_settings(), out=tmp_path, duration_s=5)
    assert result.duration_s >= 5
    assert [incident.kind for incident in result.incidents] == ["intrusion"]
    assert read_pictures(next(tmp_path.glob("*/incident-1.mp4")))


@pytest.mark.parametrize("password", [PASSWORD, quote(PASSWORD)])
def test_an_awkward_password_connects(rtsp_server, walkers_video, password):
    with rtsp_server.camera("locked", walkers_video) as url:
        assert probe(url.replace("//", f"//{USER}:{password}@")).codec == "h264"


def test_a_refused_stream_says_why_without_the_password(rtsp_server, walkers_video, capfd):
    with rtsp_server.camera("locked", walkers_video) as url:
        causes = {
            url: "user name or password",
            f"rtsp://127.0.0.1:{free_port()}/live": "connection was refused",
        }
        for address, cause in causes.items():
            with pytest.raises(cuewatch.InputError, match=cause) as refusal:
                cuewatch.scan(address.replace("//", "//viewer:hunter2@"), zone_settings(), duration_s=5)
            assert "hunter2" not in str(refusal.value) + "".join(capfd.readouterr())


def test_a_lost_camera_is_unknown_then_returns_to_the_same_incident(rtsp_server, walkers_video, networks, tmp_path):
    settings, heard = zone_settings(), []

    def all_of(kind, camera_id):
        return [message for message in heard if isinstance(message, kind) and message.camera_id == camera_id]

    with (
        socket.create_server(("127.0.0.1", 0)) as mute,
        closing(LivePipeline(settings, networks, tmp_path, heard.append)) as live,
    ):
        live.watch("mute", f"rtsp://127.0.0.1:{mute.getsockname()[1]}/live", settings.defaults, "site")
        with rtsp_server.camera("yard", walkers_video) as url:
            live.watch("yard", url, settings.defaults, "site")
            wait_until(lambda: all_of(Incident, "yard"), "an incident")
            assert live.picture("yard").startswith(b"\xff\xd8")
        wait_until(lambda: all_of(Risk, "yard")[-1].status == CAMERA_STATUS_OFFLINE, "the camera to go offline")
        assert not all_of(Risk, "yard")[-1].HasField("risk")
        with rtsp_server.camera("yard", walkers_video):
            wait_until(lambda: all_of(Risk, "yard")[-1].risk >= 7, "the camera to come back")
        wait_until(lambda: all_of(Risk, "mute"), "the mute camera's status")

    assert {(risk.status, risk.HasField("risk")) for risk in all_of(Risk, "mute")} == {(CAMERA_STATUS_OFFLINE, False)}
    times = [risk.time_s for risk in all_of(Risk, "yard")]
    assert times == sorted(set(times))
    assert len({incident.id for incident in all_of(Incident, "yard")}) == 1
    assert all_of(Incident, "yard")[-1].state == INCIDENT_STATE_CLOSED
    (clip,) = [evidence for evidence in all_of(Evidence, "yard") if evidence.kind == EVIDENCE_KIND_CLIP]
    assert read_pictures(tmp_path / clip.key)


def test_the_sub_stream_is_analysed_and_the_main_one_gives_the_clip(rtsp_server, walkers, networks, tmp_path):
    settings, heard = zone_settings(), []
    small = write_video(tmp_path / "small.mp4", [cv2.resize(picture, (512, 384)) for picture in walkers])
    empty = write_video(tmp_path / "main.mp4", [scenery(size_wh=(640, 480))] * 20)
    with (
        rtsp_server.camera("main", empty) as main,
        rtsp_server.camera("sub", small) as sub,
        closing(LivePipeline(settings, networks, tmp_path, heard.append)) as live,
    ):
        live.watch("yard", main, settings.defaults, "site", analysis_source=sub)
        opened = wait_until(lambda: [one for one in heard if isinstance(one, Incident)], "an incident")[0]
        wait_until(lambda: any(isinstance(one, Risk) and one.time_s > opened.start_s + 3 for one in heard), "more")
    (clip,) = [one for one in heard if isinstance(one, Evidence) and one.kind == EVIDENCE_KIND_CLIP]
    assert read_pictures(tmp_path / clip.key)[0].shape == (480, 640, 3)
