from itertools import pairwise

import numpy as np
import pytest

from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import Description
from cuewatch_services.behaviour.tubes import find_tubes
from cuewatch_services.behaviour.windows import WindowCutter
from tests.support.video import scenery, with_block

SCENE = scenery()


def windows_of(pictures, fps=8):
    frames = [Frame("camera", index / fps, picture, moving=True) for index, picture in enumerate(pictures)]
    cutter = WindowCutter()
    frames.append(Frame("camera", len(frames) / fps, last=True))
    return [window for frame in frames if (window := cutter.add(Regions(frame, Objects())))]


@pytest.mark.parametrize("fps", [5, 7.5, 8, 10])
def test_windows_last_two_seconds_and_overlap_by_half(fps):
    windows = windows_of([SCENE[:64, :64]] * int(6 * fps), fps)
    assert all(1.75 <= window[-1].time_s - window[0].time_s <= 2 for window in windows)
    assert all(0.4 <= later[-1].time_s - earlier[-1].time_s <= 1.15 for earlier, later in pairwise(windows))
    assert windows[-1][-1].time_s > 5.3


@pytest.mark.parametrize(("pictures", "lengths"), [(0, []), (3, []), (6, [6])])
def test_a_last_partial_window_is_scored(pictures, lengths):
    assert [len(window) for window in windows_of([SCENE[:8, :8]] * pictures)] == lengths


@pytest.mark.parametrize("pan_px", [0, 2])
def test_the_first_tube_is_on_what_shakes_not_on_what_passes(pan_px):
    wide = scenery(size_wh=(400, 240))
    pictures = [with_block(with_block(wide, 50 + 5 * step, y=20), 240 + 8 * (step % 2), y=150) for step in range(16)]
    (window,) = windows_of(picture[:, pan_px * step :][:, :320] for step, picture in enumerate(pictures))
    assert find_tubes(window)[0].centre_xy == pytest.approx([256 - 8 * pan_px, 178], abs=30)


HERE, THERE = [0.1, 0.1, 0.3, 0.3], [0.6, 0.6, 0.8, 0.8]


@pytest.mark.parametrize(
    ("windows", "ended", "expected"),
    [
        ([], True, None),
        ([(HERE, 3)], False, 2),
        ([(HERE, 3)], True, 3),
        ([(HERE, 3), (HERE, 2)], False, 2.5),
        ([(THERE, 3), (HERE, 3)], True, 2),
        ([(HERE, -9), (HERE, 3)], False, 2),
    ],
)
def test_a_tube_counts_in_full_only_if_it_was_there_before(windows, ended, expected):
    confirmation = Confirmation()
    for time_s, (xyxy, logit) in enumerate(windows):
        confirmation.add(Description(time_s, np.array([xyxy]), np.zeros((1, 0))), np.array([logit]))
    strongest = confirmation.strongest(len(windows), ended=ended)
    assert (strongest and strongest[0]) == expected
    assert confirmation.strongest(len(windows) + 5, ended=ended) is None
