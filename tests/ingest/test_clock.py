import time
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_services.ingest.clock import FrameClock


def times(stamps, fps=10):
    clock = FrameClock(100.0, fps)
    return [clock.tick(stamp) - 100 for stamp in stamps]


@given(st.lists(st.none() | st.floats(-1e9, 1e9) | st.floats(0, 40)), st.sampled_from([None, 0, 25, 90000]))
def test_time_only_goes_forward_and_never_leaps(stamps, fps):
    assert all(0 < later - earlier <= 30.001 for earlier, later in pairwise(times(stamps, fps)))


@pytest.mark.parametrize(
    ("stamps", "expected"),
    [
        ([], []),
        ([7, 7.5, 7.6, 9], [0, 0.5, 0.6, 2]),
        ([None, None, None], [0, 0.1, 0.2]),
        ([5, 5.2, 0, 0.2], [0, 0.2, 0.4, 0.6]),
        ([0, 0.2, 20.2, 0.6, 0.8], [0, 0.2, 20.2, 20.4, 20.6]),
        ([0, 0.2, 3600, 3600.2], [0, 0.2, 0.4, 0.6]),
    ],
)
def test_believable_timestamps_are_kept_and_others_bridged(stamps, expected):
    assert times(stamps) == pytest.approx(expected)


def test_a_live_camera_starts_at_its_first_picture_and_cannot_race_ahead():
    connected_s = time.time() - 10
    clock = FrameClock(connected_s, 25, live=True)
    first_s, *later_s = (clock.tick(stamp) for stamp in range(1000))
    assert connected_s + 10 <= first_s < later_s[0] < later_s[-1] < time.time() + 6
