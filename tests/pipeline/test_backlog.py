from collections import Counter, defaultdict

from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.messages import Frame
from cuewatch_core.v1.cues_pb2 import Cue, CueReport
from cuewatch_services.pipeline.backlog import MAX_DELAY_S, Backlog


def take(backlog):
    with backlog.turn(0) as (_, tasks):
        return tasks


@given(cameras=st.integers(1, 6), turn_every=st.integers(1, 12))
def test_under_any_load_delay_is_bounded_drops_are_counted_and_cameras_take_turns(cameras, turn_every):
    backlog, taken, steps, changes = Backlog(lambda: 0.0), Counter(), Counter(), []
    names = [str(number) for number in range(cameras)]
    for name in names:
        backlog.put(name, lambda name=name: changes.append(name))

    def take_a_turn(now_s):
        jobs = take(backlog)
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
    assert [frame.time_s for frame in take(backlog)] == [0.5]


def test_no_number_of_still_cameras_shuts_out_a_moving_one():
    backlog = Backlog()
    for name in (*map(str, range(200)), "busy"):
        backlog.put(name, Frame(name, 0.0, moving=name == "busy", closes_step=True))
    assert "busy" in [take(backlog)[0].camera_id for _ in range(20)]


class Machine:
    """One worker, whose time is simulated. Eight busy cameras would need four."""

    def __init__(self):
        self.now_s, self.step, self.costs_s = 0.0, 0, dict.fromkeys("abcdefgh", 0.25)
        self.backlog = Backlog(lambda: self.now_s)
        self.run(40)

    def run(self, steps, still=""):
        """The delays of each camera's frames."""
        delays_s = defaultdict(list)
        for _ in range(steps):
            self.step += 1
            self.now_s = max(self.now_s, self.step / 2)
            for name in (*self.costs_s, *still):
                self.backlog.put(name, Frame(name, self.step / 2, moving=name not in still, closes_step=True))
            while self.now_s < (self.step + 1) / 2:
                with self.backlog.turn(0) as (name, frames):
                    if not frames:
                        break
                    self.now_s += self.costs_s.get(name, 0)
                    delays_s[name] += [self.step / 2 - frame.time_s for frame in frames]
        return delays_s

    def hear(self, name, cue, score):
        cues = [Cue(name=cue, score=score, threshold=0.5)]
        self.backlog.hear(CueReport(camera_id=name, service="detector", time_s=self.step / 2, cues=cues))


def test_under_overload_new_movement_loses_nothing_and_the_others_skip_to_the_present():
    machine = Machine()
    machine.costs_s["w"] = 0.25
    delays_s, backlog = machine.run(6), machine.backlog
    assert (len(delays_s.pop("w")), backlog.dropped["w"], backlog.is_shedding("w")) == (6, 0, False)
    assert (len(delays_s), max(map(max, delays_s.values())), backlog.is_shedding("a")) == (6, 0, True)


def test_new_movement_that_was_kept_waiting_still_goes_first_and_from_its_oldest_picture():
    machine = Machine()
    machine.now_s += 4
    machine.costs_s["w"] = 0.25
    machine.run(7)
    delays_s = machine.run(2)["w"]
    assert (len(delays_s) >= 2, delays_s[0]) == (True, MAX_DELAY_S)


@given(costs_s=st.lists(st.floats(0.2, 0.6), min_size=8, max_size=8))
def test_a_costly_camera_takes_no_more_time_than_another_and_none_is_shut_out(costs_s):
    machine = Machine()
    machine.costs_s = dict(zip(machine.costs_s, costs_s, strict=True))
    delays_s = machine.run(200)
    spent_s = [len(delays_s[name]) * cost_s for name, cost_s in machine.costs_s.items()]
    assert max(spent_s) <= 1.7 * min(spent_s)


def test_a_camera_with_a_zone_gets_more_turns_until_it_has_none():
    machine = Machine()
    machine.hear("a", "intrusion", 0.0)
    delays_s = machine.run(80)
    assert len(delays_s["a"]) >= 2 * len(delays_s["b"]) > 0
    machine.hear("a", "fall", 0.0)
    delays_s = machine.run(80)
    assert len(delays_s["a"]) <= len(delays_s["b"]) + 1


def test_a_sign_of_danger_hurries_its_camera_once():
    machine, turns = Machine(), []
    for _ in range(40):
        machine.hear("a", "fall", 0.3)
        turns.append(len(machine.run(1)["a"]))
    assert sum(turns[:7]) >= 6 >= sum(turns[-20:])


def test_a_zone_that_has_alerted_does_not_hurry_its_camera():
    machine = Machine()
    machine.hear("a", "loitering", 0.9)
    machine.hear("b", "loitering", 0.3)
    assert (machine.backlog.is_shedding("a"), machine.backlog.is_shedding("b")) == (True, False)


def test_cameras_are_let_back_a_few_at_a_time_and_none_while_pictures_are_lost():
    machine, shed = Machine(), []
    for step in range(50):
        if step == 20:
            machine.costs_s = dict.fromkeys(machine.costs_s, 0.01)
        machine.run(1)
        shed.append(sum(map(machine.backlog.is_shedding, "abcdefgh")))
    assert set(shed[:21]) == {8}
    assert list(dict.fromkeys(shed)) == [8, 7, 5, 1, 0]


def test_a_camera_that_comes_to_rest_is_decoded_whole_again():
    backlog = Machine().backlog
    backlog.put("a", Frame("a", 20.5, closes_step=True))
    assert (backlog.is_shedding("a"), backlog.is_shedding("b")) == (False, True)


def test_when_even_still_cameras_are_kept_waiting_they_are_shed_too_for_a_while():
    machine = Machine()
    machine.run(20, still="s")
    assert not machine.backlog.is_shedding("s")
    machine.now_s += 5
    machine.run(1, still="s")
    machine.now_s += 5
    machine.run(20, still="s")
    assert machine.backlog.is_shedding("s")
    machine.run(40, still="s")
    assert not machine.backlog.is_shedding("s")


def test_frames_after_a_loss_are_overloaded_until_readers_have_their_history_again():
    backlog, faults = Backlog(), {}
    for step in range(40):
        backlog.put("yard", Frame("yard", step / 2, closes_step=True))
        while not 10 <= step < 20 and (jobs := take(backlog)):
            faults |= {frame.time_s: frame.faults for frame in jobs}
    assert backlog.dropped["yard"] == 4
    assert [time_s for time_s in faults if faults[time_s] == {"overloaded"}] == [step / 2 for step in range(14, 24)]


def test_no_camera_is_let_back_while_the_others_queue_even_if_they_lose_nothing():
    machine = Machine()
    for key_frame in range(10):
        machine.now_s = 21.0 + 2 * key_frame
        while take(machine.backlog):
            pass
        for name in machine.costs_s:
            machine.backlog.put(name, Frame(name, machine.now_s, moving=True, closes_step=True))
        for _ in machine.costs_s:
            with machine.backlog.turn(0):
                machine.now_s += 0.24
    assert all(map(machine.backlog.is_shedding, machine.costs_s))
