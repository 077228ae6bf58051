import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_FROZEN, CAMERA_STATUS_ONLINE
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.lag import Lag
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.recording import open_recording
from cuewatch_services.ingest.sampler import Sampler
from tests.support.video import scenery, with_block, with_noise, write_video

SCENE = scenery()
NOISY = [with_noise(SCENE, seed) for seed in range(7)]
FPS = 8
ENCODINGS = {
    "h264": {"encoder": {"crf": "18"}},
    "h264 with B-frames": {"encoder": {"preset": "veryfast", "bf": "2", "sc_threshold": "0", "crf": "18"}},
    "h265 with open groups": {"codec": "libx265", "encoder": {"x265-params": "log-level=none:scenecut=0:crf=18"}},
    "mpeg4": {"codec": "mpeg4", "encoder": {"b": "4M"}},
}


def still(seconds):
    return [NOISY[index % len(NOISY)] for index in range(round(seconds * FPS))]


def walk(seconds, size_wh=(24, 56)):
    return [with_block(picture, 20 + 6 * step, size_wh=size_wh) for step, picture in enumerate(still(seconds))]


def watch(path, *, dozing):
    """The frames, and how many pictures were decoded for them."""
    sampler = Sampler("camera", IngestSettings())
    with open_video(str(path)) as (container, stream):
        pictures = [
            (picture, sampler.sample(picture))
            for picture in Decoder(container, stream, 0.0, live=False).pictures(viewer=sampler if dozing else None)
        ]
    return [frame for _, frame in pictures if frame], len(pictures)


def moving(frames):
    return [(round(frame.time_s, 3), frame.number, frame.rgb.tobytes()) for frame in frames if frame.moving]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("onset_s", [20.0, 20.25, 21.75])
def test_dozing_loses_no_moving_picture(tmp_path, encoding, onset_s):
    pictures = still(onset_s) + walk(4, size_wh=(8, 16)) + still(1)
    path = write_video(tmp_path / "clip.mp4", pictures, fps=FPS, key_every=2 * FPS, **ENCODINGS[encoding])
    (dozed, decoded), (awake, every) = watch(path, dozing=True), watch(path, dozing=False)
    assert moving(dozed) == moving(awake)
    assert moving(dozed)[-1][0] > onset_s + 3
    assert decoded < every - 8 * FPS or "open" in encoding


def test_what_comes_and_goes_between_two_key_frames_wakes_it_by_its_packets(tmp_path):
    quiet = [with_noise(SCENE, seed, sigma=1.5) for seed in range(7)] * 28
    quiet[164:172] = [with_block(one, 20 + 30 * step, size_wh=(48, 64)) for step, one in enumerate(quiet[164:172])]
    path = write_video(tmp_path / "clip.mp4", quiet, fps=FPS, key_every=2 * FPS)
    (dozed, decoded), (awake, every) = watch(path, dozing=True), watch(path, dozing=False)
    assert moving(dozed) == moving(awake)
    assert moving(dozed)[-1][0] > 21
    assert decoded < every


def test_rare_key_frames_are_not_waited_for(tmp_path):
    _, decoded = watch(write_video(tmp_path / "clip.mp4", still(20), fps=FPS, key_every=4 * FPS), dozing=True)
    assert decoded == 20 * FPS


def test_a_file_that_ends_in_a_doze_keeps_its_length_and_its_heartbeats(tmp_path):
    with open_recording(str(write_video(tmp_path / "clip.mp4", still(21.5), fps=FPS, key_every=2 * FPS))) as recording:
        frames = list(recording.frames("camera", IngestSettings()))
    assert (frames[-1].time_s, frames[-1].number, recording.warnings) == (pytest.approx(21.5), 172, [])
    assert np.diff([frame.time_s for frame in frames if frame.closes_step]).max() <= 2
    assert np.diff([frame.time_s for frame in frames if frame.rgb is not None]).max() <= 6


def test_a_camera_that_freezes_during_a_doze_is_noticed(tmp_path):
    pictures = still(60) + [SCENE] * 30 * FPS
    frames, _ = watch(write_video(tmp_path / "clip.mp4", pictures, fps=FPS, key_every=2 * FPS), dozing=True)
    assert {frame.status for frame in frames if frame.time_s < 75} == {CAMERA_STATUS_ONLINE}
    assert frames[-1].status == CAMERA_STATUS_FROZEN


@given(speed=st.floats(0.2, 0.95), skipping_speed=st.floats(1.5, 20), key_frames_s=st.floats(0.5, 4))
def test_a_decoder_that_is_too_slow_stays_within_seconds_of_the_camera(speed, skipping_speed, key_frames_s):
    lag, now_s = Lag(), 0.0
    for stamp_s in np.arange(300) * key_frames_s:
        now_s = max(now_s, stamp_s)
        assert now_s - stamp_s <= 3 + key_frames_s / speed
        now_s += key_frames_s / (skipping_speed if lag.must_skip(stamp_s, now_s) else speed)


def test_a_camera_whose_clock_slips_is_not_skipped_for_ever():
    lag = Lag()
    skipped = [lag.must_skip(stamp_s, stamp_s + 30 * (stamp_s >= 10)) for stamp_s in range(40)]
    assert sum(skipped) == 1
