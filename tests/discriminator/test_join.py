import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_DEGRADED, CAMERA_STATUS_ONLINE
from cuewatch_services.discriminator.join import DEADLINE_S, Join
from tests.discriminator.scenes import danger, missing, report

CUE_OF = {"detector": "fire", "behaviour": "violence", "pose": "fall"}
SERVICES = list(CUE_OF)
STEPS = 16


def arrivals(delays_s, score=lambda service, step: 0.01 * (step + 1)):
    """Every service's reports in its own order, each held up by its delay."""
    timed = []
    for number, service in enumerate(SERVICES):
        arrived_s = 0.0
        for step in range(STEPS):
            arrived_s = max(arrived_s, step / 2 + delays_s[number * STEPS + step])
            cue = danger(CUE_OF[service], score(service, step))
            timed.append((arrived_s, report(step / 2, cue, service=service, last=step == STEPS - 1)))
    return [message for _, message in sorted(timed, key=lambda pair: pair[0])]


def joined(reports):
    join = Join()
    return [*(step for message in reports for step in join.add(message, SERVICES)), *join.drain(SERVICES)]


def delays(longest_s):
    return st.lists(st.floats(0, longest_s), min_size=3 * STEPS, max_size=3 * STEPS)


@given(delays(DEADLINE_S - 0.6))
def test_any_order_within_the_deadline_gives_the_same_whole_steps(delays_s):
    steps = joined(arrivals(delays_s))
    assert steps == joined(arrivals([0] * 3 * STEPS))
    assert [step.time_s for step in steps] == [step / 2 for step in range(STEPS)]
    assert all(step.status == CAMERA_STATUS_ONLINE and len(step.cues) == 3 for step in steps)


@given(delays(12), st.sampled_from(SERVICES), st.integers(0, STEPS - 1))
def test_a_danger_counts_once_however_late_and_time_never_goes_back(delays_s, culprit, when):
    steps = joined(arrivals(delays_s, lambda service, step: 0.95 if (service, step) == (culprit, when) else 0.01))
    assert sum(cue.score == 0.95 for step in steps for cue in step.cues.values()) == 1
    assert [step.time_s for step in steps] == sorted(step.time_s for step in steps)


@given(delays(12), st.randoms(use_true_random=True))
def test_repeated_reports_change_nothing(delays_s, random):
    reports = arrivals(delays_s, lambda service, step: 0.9)
    repeated = [one for index, message in enumerate(reports) for one in (message, random.choice(reports[: index + 1]))]
    assert joined([*repeated, *reports]) == joined(reports)


def test_a_silent_service_is_awaited_until_the_deadline_and_then_missing():
    join, steps = Join(), []
    for service in SERVICES:
        steps += join.add(report(0, danger(CUE_OF[service], 0.1), service=service), SERVICES)
    for step in range(1, 200):
        for service in ("detector", "pose"):
            steps += join.add(report(step / 2, danger(CUE_OF[service], 0.1), service=service), SERVICES)
        assert len(steps) == (1 if step / 2 <= DEADLINE_S else step + 1)
        assert len(join.pending) <= 2 * (2 * DEADLINE_S + 1)
    assert all(step.status == CAMERA_STATUS_DEGRADED and step.lacks("violence") for step in steps[1:])
    assert not any(step.lacks("fire") for step in steps)


def test_pictures_further_apart_than_the_deadline_give_whole_steps():
    times_s = [0, 5, 10, 10.5, 30]
    steps = joined(report(time_s, danger(CUE_OF[one], 0.1), service=one) for time_s in times_s for one in SERVICES)
    assert [step.time_s for step in steps] == times_s
    assert all(not step.faults and not any(map(step.lacks, CUE_OF.values())) for step in steps)


def test_a_silent_service_holds_up_only_one_step_of_a_slow_camera():
    join, steps = Join(), []
    for time_s in (0, 5, 10, 15):
        for service in SERVICES if time_s == 0 else ("detector",):
            steps += join.add(report(time_s, danger(CUE_OF[service], 0.1), service=service), SERVICES)
        assert steps[-1].time_s == (0 if time_s == 5 else time_s)
    assert [step.faults for step in steps] == [set(), {"failing"}, {"failing"}, {"failing"}]


def test_an_ending_that_repeats_the_last_time_is_one_whole_step():
    reports = [report(0, service=service, last=last) for service in SERVICES for last in (False, True)]
    assert [(step.last, step.status) for step in joined(reports)] == [
        (False, CAMERA_STATUS_ONLINE),
        (True, CAMERA_STATUS_ONLINE),
    ]


def test_one_degraded_report_degrades_the_step():
    degraded = report(0, missing("fall"), service="pose", status=CAMERA_STATUS_DEGRADED)
    (step,) = joined([report(0), report(0, service="behaviour"), degraded])
    assert step.status == CAMERA_STATUS_DEGRADED


@pytest.mark.parametrize("time_s", [math.nan, math.inf])
def test_a_report_with_no_real_time_does_not_stall_the_camera(time_s):
    assert len(joined([report(time_s), *arrivals([0] * 3 * STEPS)])) == STEPS
