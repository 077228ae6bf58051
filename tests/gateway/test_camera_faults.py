"""Faulty cameras on a real RTSP server, all watched at once by one `cuewatch serve`."""

import io
import socket
import time
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from tests.console.relay import relay_to
from tests.gateway.process import Serve
from tests.support.rtsp import free_port, wait_until
from tests.support.settings import zone_rules
from tests.support.video import scenery, with_noise, write_video

pytestmark = pytest.mark.slow

FPS, LOOP_S, SMALL_WH = 5, 30, (384, 288)
SECRET = "hunter2"
# RTP counts in 32 bits at 90 kHz, so a leap of nearly that much is a step back. A muxer would refuse a real one.
RTP_WRAP_S = 2**32 / 90_000
NO_B_FRAMES = {"tune": "zerolatency"}
RIGHT_HALF = [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]


def jumps(time_s):
    """In each visit: an hour forward, then two back."""
    loops, within_s = divmod(time_s, LOOP_S)
    return 3600 * (loops + (within_s > 8)) + (RTP_WRAP_S - 7200) * (loops + (within_s > 9))


def write_footage(folder, walkers):
    place = np.median(walkers[::3], axis=0)
    empty = [with_noise(place, seed) for seed in range(FPS)]

    def write(name, pictures, size_wh=SMALL_WH, **options):
        shrunk = (cv2.resize(picture, size_wh, interpolation=cv2.INTER_AREA) for picture in pictures)
        return write_video(folder / name, shrunk, **{"fps": FPS, "key_every": FPS} | options)

    def visit(after_s):
        return empty * after_s + walkers[::2] + empty * (LOOP_S - after_s - 4)

    times_s = np.arange(LOOP_S * FPS) / FPS
    small = write("small.ts", visit(6)[: 4 * FPS], times_s=times_s)
    large = write("large.ts", visit(6)[4 * FPS :], (768, 432), times_s=times_s[4 * FPS :])
    (folder / "resized.ts").write_bytes(small.read_bytes() + large.read_bytes())
    return {
        "calm": write("calm.mp4", [with_noise(scenery(), seed) for seed in range(FPS)], (320, 240)),
        "frozen": write("frozen.mp4", [scenery()]),
        "covered": write("covered.mp4", [with_noise(np.full((240, 320, 3), 15), seed, 2) for seed in range(FPS)]),
        "jumping": write("jumping.mp4", visit(6)),
        "resized": folder / "resized.ts",
        **{
            codec: write(f"{codec}.mp4", visit(16), codec=codec, encoder=NO_B_FRAMES, key_every=10 * FPS)
            for codec in ("libx264", "libx265")
        },
    }


@pytest.fixture(scope="module")
def site(tmp_path_factory, rtsp_server, walkers):
    folder = tmp_path_factory.mktemp("faults")
    footage, added_s = write_footage(folder, walkers), {}
    with ExitStack() as stack:
        mute = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        relay = stack.enter_context(relay_to(rtsp_server.port))
        serve = stack.enter_context(Serve(folder, {"defaults": zone_rules(polygon=RIGHT_HALF)}))

        def add(id, url):
            source = url.replace("//", f"//viewer:{SECRET}@")
            serve.client.post("/v1/cameras", json={"id": id, "source": source}).raise_for_status()
            added_s[id] = time.time()

        for id, video in footage.items():
            add(id, stack.enter_context(rtsp_server.camera(id, video, *[jumps] * (id == "jumping"))))
        add("stalling", f"rtsp://127.0.0.1:{relay.server_address[1]}/calm")
        add("mute", f"rtsp://127.0.0.1:{mute.getsockname()[1]}/live")
        add("refused", f"rtsp://127.0.0.1:{free_port()}/live")
        add("locked", stack.enter_context(rtsp_server.camera("locked", footage["calm"])))
        yield SimpleNamespace(serve=serve, relay=relay, added_s=added_s)


def polled(site, path, pick, what):
    def attempt():
        time.sleep(0.3)
        return pick(site.serve.client.get(path).raise_for_status().json())

    return wait_until(attempt, what, timeout_s=4 * LOOP_S)


def once(site, camera_id, *statuses):
    return polled(site, f"/v1/cameras/{camera_id}", lambda view: view["status"] in statuses and view, statuses)


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def whole_incident(site, camera_id):
    def pick(page):
        return next((one for one in page["items"] if (one["state"], one["clip"]) == ("closed", "ready")), None)

    return polled(site, f"/v1/incidents?camera={camera_id}", pick, "a closed incident with its clip")


def clip_of(site, incident):
    content = site.serve.client.get(f"/v1/incidents/{incident['id']}/clip").raise_for_status().content
    with av.open(io.BytesIO(content)) as clip:
        assert (clip.streams.video[0].codec_context.name, clip.streams.video[0].format.name) == ("h264", "yuv420p")
        return [frame.time for frame in clip.decode(video=0)]


def test_a_camera_that_is_mute_or_stalls_is_soon_offline_and_alone_in_that(site):
    once(site, "stalling", "online")
    site.relay.state, stalled_s = "stalled", time.time()
    for camera_id, since_s in (("mute", site.added_s["mute"]), ("stalling", stalled_s)):
        view = once(site, camera_id, "offline")
        assert view["risk"]["risk"] is None
        # The promise is 10 s. The rest allows for a busy machine.
        assert seconds(view["status_since"]) - since_s < 20
    site.relay.state = "open"
    assert once(site, "stalling", "online")["risk"]["risk"] is not None
    assert seconds(once(site, "calm", "online")["risk"]["time"]) > stalled_s


@pytest.mark.parametrize("fault", ["covered", "frozen"])
def test_a_blind_camera_says_why_and_its_risk_is_unknown(site, fault):
    assert (once(site, fault, fault)["risk"]["level"]) == "unknown"


def test_timestamps_that_jump_neither_lose_an_incident_nor_stretch_it(site):
    incident = whole_incident(site, "jumping")
    assert site.added_s["jumping"] < seconds(incident["started_at"]) < seconds(incident["ended_at"]) < time.time()
    assert clip_of(site, incident)[-1] < LOOP_S


def test_zones_stay_in_place_when_the_size_changes(site):
    incident = whole_incident(site, "resized")
    (intrusion,) = (cue for cue in incident["cues"] if cue["name"] == "intrusion")
    assert min(seen["box"][2] for seen in intrusion["sightings"]) > 0.5
    assert clip_of(site, incident)


@pytest.mark.parametrize("codec", ["libx264", "libx265"])
def test_a_camera_with_key_frames_ten_seconds_apart_is_joined_and_its_clip_starts_early(site, codec):
    incident = whole_incident(site, codec)
    lasted_s = seconds(incident["ended_at"]) - seconds(incident["started_at"])
    assert clip_of(site, incident)[-1] > 4 + lasted_s + 4


def test_no_password_is_shown_or_stored_whatever_fails(site):
    serve = site.serve
    for camera_id, cause in {"refused": "was refused", "locked": "password", "mute": "in time"}.items():
        assert cause in polled(site, f"/v1/cameras/{camera_id}", lambda view: view["failure"], "a cause")
    shown = [serve.client.get(path).content for path in ("/v1/cameras", "/v1/incidents", "/v1/audit", "/metrics")]
    stored = [path.read_bytes() for path in (serve.log, *serve.data_dir.glob("cuewatch.db*"))]
    assert not any(SECRET.encode() in content for content in shown + stored)
    assert b"Traceback" not in stored[0]
