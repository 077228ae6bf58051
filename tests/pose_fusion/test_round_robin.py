from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.messages import STEP_S, Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_services.pose_fusion.round_robin import RoundRobin

RGB = np.zeros((100, 100, 3), np.uint8)


def crowd(heights_px, time_s=0.0, **frame):
    count = len(heights_px)
    xyxy = np.array([[0, 0, 0.05, height / 100] for height in heights_px]).reshape(-1, 4)
    persons = Objects(xyxy, np.ones(count), np.full(count, "person"), np.arange(1, count + 1))
    return Regions(Frame("yard", time_s, **{"rgb": RGB, "closes_step": True} | frame), persons)


@given(st.lists(st.integers(10, 100), max_size=30), st.sampled_from([1.0, 3.0]))
def test_any_crowd_keeps_to_the_budget_and_all_who_are_large_enough_get_equal_turns(heights_px, per_second):
    turns, looks = RoundRobin(per_second, min_length_px=49.5), Counter()
    for step in range(70):
        looks.update(turns.take(crowd(heights_px, step * STEP_S)).track_ids.tolist())
    assert looks.total() <= per_second * (70 * STEP_S + 1.5)
    assert set(looks) == {number for number, height in enumerate(heights_px, 1) if height >= 50}
    assert max(looks.values(), default=0) - min(looks.values(), default=0) <= 1


def test_a_long_quiet_spell_saves_up_only_a_few_looks_and_the_largest_get_them():
    turns = RoundRobin(2.0, 50)
    turns.take(crowd([]))
    assert turns.take(crowd([60, 90, 70, 100, 80], 3600.0)).track_ids.tolist() == [4, 2, 5]


def test_a_still_is_looked_at_thoroughly_and_other_frames_only_when_a_step_has_a_picture():
    assert len(RoundRobin(1.0, 50).take(crowd([80] * 10, still=True))) == 10
    assert not len(RoundRobin(1.0, 50).take(crowd([80], rgb=None)))
    assert not len(RoundRobin(1.0, 50).take(crowd([80], closes_step=False)))
