import math
from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.messages import Frame
from cuewatch_core.v1.cues_pb2 import Cue, CueReport
from cuewatch_services.pipeline.backlog import MAX_DELAY_S, Backlog


@given(cameras=st.integers(1, 6), turn_every=st.integers(1, 12))
def test_under_any_load_delay_is_bounded_drops_are_counted_and_cameras_take_turns(cameras, turn_every):
    backlog, taken, steps, changes = Backlog(), Counter(), Counter(), []
    names = [str(number) for number in range(cameras)]
    for name in names:
        backlog.put(name, lambda name=name: changes.append(name))

    def take_a_turn(now_s):
        jobs = backlog.take(0)
        for job in jobs:
            if isinstance(job, Frame):
                assert now_s - job.time_s <= MAX_DELAY_S
                taken[job.camera_id] += 1
                steps[job.camera_id] += job.closes_step
            else:
                job()
        return jobs

    for index in range(200):
        for name in names:
            backlog.put(name, Frame(name, index / 8, moving=True, closes_step=index % 4 == 0))
        if index % turn_every == 0:
            take_a_turn(index / 8)
    while take_a_turn(199 / 8):
        pass
    assert sorted(changes) == names
    assert all(taken[name] + backlog.dropped[name] == 200 for name in names)
    assert max(steps.values()) - min(steps[name] for name in names) <= 2


def test_still_cameras_are_not_kept_waiting_and_no_camera_is_worked_on_twice_at_once():
    backlog = Backlog()
    for name, time_s in (("busy", 0.0), ("busy", 0.5), ("still", 0.0)):
        backlog.put(name, Frame(name, time_s, moving=name == "busy", closes_step=True))
    with backlog.turn(0) as first, backlog.turn(0) as second, backlog.turn(0) as third:
        assert (first[0], second[0], third[1]) == ("still", "busy", [])
    assert [frame.time_s for frame in backlog.take(0)] == [0.5]


def test_no_number_of_still_cameras_shuts_out_a_moving_one():
    backlog = Backlog()
    for name in (*map(str, range(200)), "busy"):
        backlog.put(name, Frame(name, 0.0, moving=name == "busy", closes_step=True))
    assert "busy" in [backlog.take(0)[0].camera_id for _ in range(20)]


def overloaded(backlog, steps, woken_from=math.inf):
    """Eight busy cameras and one that wakes, with two turns at each step. The delays of each camera's frames."""
    delays_s = defaultdict(list)
    for step in steps:
        for name in "abcdefghw"[: 8 + (step >= woken_from)]:
            backlog.put(name, Frame(name, step / 2, moving=True, closes_step=True))
        for frame in (*backlog.take(0), *backlog.take(0)):
            delays_s[frame.camera_id].append(step / 2 - frame.time_s)
    return delays_s


def test_under_overload_new_movement_loses_nothing_and_the_others_skip_to_the_present():
    backlog = Backlog()
    overloaded(backlog, range(40))
    delays_s = overloaded(backlog, range(40, 46), woken_from=40)
    assert (len(delays_s.pop("w")), backlog.dropped["w"], backlog.is_shedding("w")) == (6, 0, False)
    assert (len(delays_s), max(map(max, delays_s.values())), backlog.is_shedding("a")) == (6, 0, True)


def test_a_sign_of_danger_hurries_its_camera_once():
    backlog = Backlog()
    overloaded(backlog, range(40))
    turns = []
    for step in range(40, 80):
        backlog.hear(CueReport(camera_id="a", time_s=step / 2, cues=[Cue(name="fall", score=0.3, threshold=0.5)]))
        turns.append(len(overloaded(backlog, [step])["a"]))
    assert sum(turns[:7]) >= 7 > sum(turns[-20:])


def test_cameras_are_let_back_a_few_at_a_time_and_none_while_pictures_are_lost():
    now_s, shed = 0.0, []
    backlog = Backlog(lambda: now_s)
    for step in range(70):
        now_s = step / 2
        overloaded(backlog, [step])
        while step >= 40 and backlog.take(0):
            pass
        shed.append(sum(map(backlog.is_shedding, "abcdefgh")))
    assert set(shed[25:41]) == {8}
    assert list(dict.fromkeys(shed[40:])) == [8, 7, 5, 1, 0]


def test_a_camera_that_comes_to_rest_is_decoded_whole_again():
    backlog = Backlog()
    overloaded(backlog, range(40))
    backlog.put("a", Frame("a", 20.0, closes_step=True))
    assert (backlog.is_shedding("a"), backlog.is_shedding("b")) == (False, True)


def test_frames_after_a_loss_are_overloaded_until_readers_have_their_history_again():
    backlog, faults = Backlog(), {}
    for step in range(40):
        backlog.put("yard", Frame("yard", step / 2, closes_step=True))
        while not 10 <= step < 20 and (jobs := backlog.take(0)):
            faults |= {frame.time_s: frame.faults for frame in jobs}
    assert backlog.dropped["yard"] == 4
    assert [time_s for time_s in faults if faults[time_s] == {"overloaded"}] == [step / 2 for step in range(14, 24)]
