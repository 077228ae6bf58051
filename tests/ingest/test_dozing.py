import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_FROZEN, CAMERA_STATUS_ONLINE
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.health import PictureHealth
from cuewatch_services.ingest.lag import Lag
from cuewatch_services.ingest.media_file import open_media_file
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.sampler import Sampler
from tests.support.video import scenery, with_block, with_noise, write_video

SCENE = scenery()
NOISY = [with_noise(SCENE, seed, sigma=2) for seed in range(7)]
FPS = 8
CONSTANT = {"b": "300k", "minrate": "300k", "maxrate": "300k", "bufsize": "300k"}
X264 = {"preset": "veryfast", "bf": "0", "sc_threshold": "0"}
X265 = "log-level=none:scenecut=0:info=0"
ENCODINGS = {
    "constant quality": {"encoder": X264 | {"crf": "28"}},
    "B-frames": {"encoder": X264 | {"crf": "28", "bf": "2"}},
    "constant rate": {"encoder": X264 | CONSTANT},
    "constant rate with filler": {"encoder": X264 | CONSTANT | {"nal-hrd": "cbr"}},
    "intra refresh": {"encoder": X264 | CONSTANT | {"intra-refresh": "1"}},
    "starved constant rate": {"encoder": X264 | dict.fromkeys(CONSTANT, "30k")},
    "h265 at a constant rate": {
        "codec": "libx265",
        "encoder": CONSTANT | {"x265-params": f"{X265}:strict-cbr=1:open-gop=0:bframes=0"},
    },
    "h265 with open groups": {"codec": "libx265", "encoder": {"x265-params": f"{X265}:crf=36"}},
    "mpeg4": {"codec": "mpeg4", "encoder": {"b": "1M"}},
}


def still(seconds):
    return [NOISY[index % len(NOISY)] for index in range(round(seconds * FPS))]


def walk(seconds, size_wh=(24, 56)):
    return [with_block(picture, 20 + 6 * step, size_wh=size_wh) for step, picture in enumerate(still(seconds))]


def watch(path, *, dozing):
    """The frames, and how many pictures were decoded for them."""
    sampler = Sampler("camera", IngestSettings(doze=dozing))
    with open_video(str(path)) as video:
        pictures = [
            (picture, sampler.sample(picture))
            for picture in Decoder(video, 0.0, live=False).pictures(None, sampler.is_idle, sampler)
        ]
    return [frame for _, frame in pictures if frame], len(pictures)


def moving(frames):
    return [(round(frame.time_s, 3), frame.number, frame.rgb.tobytes()) for frame in frames if frame.moving]


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize(("onset_s", "length_s"), [(8.75, 0.5), (9.75, 2)])
def test_dozing_loses_no_moving_picture_even_between_two_key_frames(tmp_path, encoding, onset_s, length_s):
    pictures = still(onset_s) + walk(length_s, size_wh=(8, 16)) + still(1)
    path = write_video(tmp_path / "clip.mp4", pictures, fps=FPS, key_every=2 * FPS, **ENCODINGS[encoding])
    (dozed, _), (awake, _) = watch(path, dozing=True), watch(path, dozing=False)
    assert moving(dozed) == moving(awake)
    assert any(onset_s <= time_s < onset_s + length_s for time_s, _, _ in moving(dozed))


def quiet_video(path, pictures, key_frames_s=2):
    return write_video(path, pictures, fps=FPS, key_every=key_frames_s * FPS, **ENCODINGS["constant quality"])


@pytest.mark.parametrize("encoding", ["constant quality", "constant rate", "h265 at a constant rate"])
def test_a_still_scene_is_mostly_left_undecoded(tmp_path, encoding):
    path = write_video(tmp_path / "clip.mp4", still(30), fps=FPS, key_every=2 * FPS, **ENCODINGS[encoding])
    assert watch(path, dozing=True)[1] < 14 * FPS


def test_with_rare_key_frames_only_the_last_seconds_before_each_are_skipped(tmp_path):
    frames, decoded = watch(quiet_video(tmp_path / "clip.mp4", still(24.25), key_frames_s=4), dozing=True)
    assert decoded < 18 * FPS
    assert np.diff([frame.time_s for frame in frames]).max() <= 2.5


@pytest.mark.parametrize("key_frames_s", [2, 4])
def test_what_comes_too_slowly_for_a_glimpse_is_caught_up_with_at_the_next_key_frame(tmp_path, key_frames_s):
    def fading_in(picture, share):
        return cv2.addWeighted(with_block(picture, 100), share, picture, 1 - share, 0)

    pictures = still(14.25) + [fading_in(one, step / 40) for step, one in enumerate(still(2.5))]
    encoding = ENCODINGS["constant rate"]
    path = write_video(tmp_path / "clip.mp4", pictures, fps=FPS, key_every=key_frames_s * FPS, **encoding)
    (dozed, decoded), (awake, _) = watch(path, dozing=True), watch(path, dozing=False)
    assert moving(dozed) == moving(awake)
    assert any(14.25 < time_s < 16 for time_s, _, _ in moving(dozed))
    assert decoded < len(pictures) - FPS


def test_a_decoder_that_sheds_gives_only_key_frames_and_counts_the_rest(tmp_path):
    with open_video(str(quiet_video(tmp_path / "clip.mp4", still(6.125)))) as video:
        pictures = list(Decoder(video, 0.0, live=False, is_shedding=lambda: True).pictures())
    # The first group is whole, since nobody knows yet when the next key frame comes.
    kept = [*range(16), 16, 32, 48]
    assert [round(picture.time_s * FPS) for picture in pictures] == kept
    assert sum(picture.dropped for picture in pictures) == 49 - len(kept)


def test_a_file_that_ends_in_a_doze_keeps_its_length_and_its_heartbeats(tmp_path):
    with open_media_file(str(quiet_video(tmp_path / "clip.mp4", still(21.5)))) as recording:
        frames = list(recording.frames("camera", IngestSettings()))
    assert (frames[-1].time_s, frames[-1].number, recording.warnings) == (pytest.approx(21.5), 172, [])
    assert np.diff([frame.time_s for frame in frames if frame.closes_step]).max() <= 2.5
    assert np.diff([frame.time_s for frame in frames if frame.rgb is not None]).max() <= 6


@pytest.mark.parametrize(("fps", "rate"), [(FPS, {"crf": "28"}), (25, dict.fromkeys(CONSTANT, "1M"))])
def test_a_camera_that_freezes_during_a_doze_is_noticed(tmp_path, fps, rate):
    pictures = still(30 * fps / FPS) + [SCENE] * 30 * fps
    path = write_video(tmp_path / "clip.mp4", pictures, fps=fps, key_every=2 * fps, encoder=X264 | rate)
    frames, _ = watch(path, dozing=True)
    assert {frame.status for frame in frames if frame.time_s < 45} == {CAMERA_STATUS_ONLINE}
    assert frames[-1].status == CAMERA_STATUS_FROZEN


def test_pictures_that_repeat_for_a_moment_do_not_keep_a_camera_awake():
    health, greys = PictureHealth(), [cv2.cvtColor(one, cv2.COLOR_RGB2GRAY) for one in NOISY]
    suspicions = []
    for number in range(10 * FPS):
        health.status(greys[min(number // FPS, 6)], number / FPS, moving=False)
        suspicions.append(health.may_be_frozen)
    assert suspicions == [False] * 8 * FPS + [True] * 2 * FPS


@pytest.mark.parametrize(("sigma", "status"), [(0, CAMERA_STATUS_FROZEN), (1, CAMERA_STATUS_ONLINE)])
def test_a_frozen_picture_is_told_from_a_still_scene_however_much_its_encoder_changes_it(tmp_path, sigma, status):
    pictures = [with_noise(SCENE, seed, sigma) for seed in range(7)] * 36
    encoder = X264 | {"qp": "24", "x264-params": "ipratio=0.5"}
    frames, _ = watch(
        write_video(tmp_path / "clip.mp4", pictures, fps=FPS, key_every=2 * FPS, encoder=encoder), dozing=True
    )
    assert {frame.status for frame in frames if frame.time_s > 27} == {status}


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
