from itertools import pairwise

import cv2
import numpy as np
import pytest

from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_COVERED, CAMERA_STATUS_FROZEN, CAMERA_STATUS_ONLINE
from cuewatch_services.ingest.media_file import open_media_file
from tests.support.video import scenery, with_block, with_noise, write_video

SCENE = scenery()


@pytest.fixture
def frames_of(tmp_path):
    def frames_of(pictures, fps=10):
        with open_media_file(str(write_video(tmp_path / "clip.mp4", pictures, fps=fps, key_every=50))) as recording:
            return list(recording.frames("camera", IngestSettings()))

    return frames_of


def lit(picture, gain):
    return (picture * gain).clip(0, 255).astype(np.uint8)


def test_a_still_scene_gives_only_steps_and_heartbeats(frames_of):
    frames = frames_of((with_noise(SCENE, seed) for seed in range(130)), fps=5)
    assert not any(frame.moving for frame in frames if frame.time_s > 2.5)
    assert max(b - a for a, b in pairwise(frame.time_s for frame in frames if frame.closes_step)) <= 1
    assert max(b - a for a, b in pairwise(frame.time_s for frame in frames if frame.rgb is not None)) <= 5
    assert {frame.status for frame in frames} == {CAMERA_STATUS_ONLINE}


@pytest.mark.parametrize(
    "gain_at",
    [lambda index: 1.0 if index < 40 else 1.5, lambda index: 1.0 if index < 40 else 0.4, lambda index: 1 - index / 120],
    ids=["lights on", "lights off", "dusk"],
)
def test_a_change_of_light_does_not_open_the_gate(frames_of, gain_at):
    frames = frames_of(with_noise(lit(SCENE, gain_at(index)), index, sigma=2) for index in range(60))
    assert not any(frame.moving for frame in frames if frame.time_s > 2.5)


@pytest.mark.parametrize(("gain", "size_wh"), [(1.0, (24, 56)), (1.0, (6, 14)), (0.2, (24, 56))])
def test_a_newcomer_wakes_the_gate_at_once_even_if_small_or_in_the_dark(frames_of, gain, size_wh):
    pictures = [SCENE] * 40 + [with_block(SCENE, 20 + 3 * step, size_wh=size_wh) for step in range(10)]
    frames = frames_of(lit(picture, gain) for picture in pictures)
    assert min(frame.time_s for frame in frames if frame.moving and frame.time_s > 2.5) == pytest.approx(4.0)


def test_a_repeated_picture_is_frozen_until_it_changes(frames_of):
    frames = frames_of([SCENE] * 125 + [with_block(SCENE, 20 + 5 * step) for step in range(5)], fps=5)
    assert {frame.status for frame in frames if 22 < frame.time_s < 25} == {CAMERA_STATUS_FROZEN}
    assert {frame.status for frame in frames if not 19 < frame.time_s < 24.9} == {CAMERA_STATUS_ONLINE}


def test_a_covered_lens_is_noticed(frames_of):
    frames = frames_of([SCENE] * 5 + [with_noise(np.full_like(SCENE, 15), seed, sigma=2) for seed in range(45)], fps=5)
    assert (frames[0].status, frames[-1].status) == (CAMERA_STATUS_ONLINE, CAMERA_STATUS_COVERED)


def with_clock(picture, second):
    return cv2.putText(picture.copy(), f"12:00:{second:02}", (200, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255,) * 3, 1)


def test_a_burnt_in_clock_does_not_hold_the_gate_open_or_hide_someone_who_walks_under_it(frames_of):
    pictures = [with_noise(SCENE, seed, sigma=2) for seed in range(7)] * 30
    pictures += [with_block(SCENE, 190 + 3 * step, y=0) for step in range(10)]
    frames = frames_of(with_clock(picture, index // 10) for index, picture in enumerate(pictures))
    assert any(frame.moving for frame in frames if 2.5 < frame.time_s < 4)
    assert min(frame.time_s for frame in frames if frame.moving and frame.time_s > 9) == pytest.approx(21.0)
