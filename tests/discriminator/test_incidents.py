import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK, scored
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_COVERED, CAMERA_STATUS_OFFLINE, CameraConfig
from cuewatch_core.v1.incidents_pb2 import INCIDENT_STATE_CLOSED, INCIDENT_STATE_INTERRUPTED, INCIDENT_STATE_OPEN
from tests.discriminator.scenes import CAMERA, CONTEXT, Camera, danger, missing, pacer, persons, report

HIGH, MEDIUM, LOW = (danger("fire", score) for score in (0.9, 0.785, 0.01))
stretches = st.lists(st.tuples(st.sampled_from([0.5, 1, 4.5, 5, 5.5, 7]), st.floats(0, 1)), min_size=1, max_size=6)


def expected_spans(risks):
    """The contract, read off the risk curve: opens at high, closes after 5 s at low or at the end."""
    spans, is_open, low_since_s = [], False, None
    for message in risks:
        if not is_open and message.risk >= HIGH_RISK:
            spans.append([message.time_s, message.time_s, 0.0])
            is_open = True
        if is_open and message.risk >= MEDIUM_RISK:
            spans[-1][1:], low_since_s = (message.time_s, max(spans[-1][2], message.risk)), None
        elif is_open:
            low_since_s = message.time_s if low_since_s is None else low_since_s
            is_open = message.time_s - low_since_s < 5
    return spans


@given(stretches)
def test_incidents_follow_the_contract(networks, script):
    camera = Camera(networks)
    for seconds, score in script:
        camera.play(seconds, danger("fire", score))
    camera.messages += camera.service.flush()
    assert [[one.start_s, one.end_s, one.peak_risk] for one in camera.incidents] == expected_spans(camera.risks)
    previous = None
    for revision in camera.revisions:
        continues = previous is not None and previous.state == INCIDENT_STATE_OPEN
        assert revision.revision == (previous.revision + 1 if continues else 1)
        assert continues == (previous is not None and previous.id == revision.id)
        assert revision.baseline + sum(revision.contributions.values()) == pytest.approx(revision.peak_risk)
        previous = revision
    assert all(one.state == INCIDENT_STATE_CLOSED for one in camera.incidents)


def test_it_opens_at_once_is_held_by_medium_and_closes_after_five_calm_seconds(networks):
    camera = Camera(networks).play(3, MEDIUM)
    assert not camera.incidents
    assert camera.play(0.5, HIGH).incidents[0].start_s == 3
    assert camera.play(20, MEDIUM).play(5, LOW).incidents[0].state == INCIDENT_STATE_OPEN
    (incident,) = camera.play(0.5, LOW).incidents
    assert (incident.state, incident.end_s, incident.kind) == (INCIDENT_STATE_CLOSED, 23, "fire")


@pytest.mark.parametrize(
    ("cue", "fields"),
    [(missing("fire"), {}), (LOW, {"status": CAMERA_STATUS_OFFLINE}), (LOW, {"status": CAMERA_STATUS_COVERED})],
)
def test_blindness_does_not_close_it_but_interrupts_it_after_a_minute(networks, cue, fields):
    camera = Camera(networks).play(1, HIGH).play(60, cue, **fields)
    assert camera.incidents[0].state == INCIDENT_STATE_OPEN
    assert camera.risks[-1].HasField("risk") == (not fields)
    assert camera.play(0.5, cue, **fields).incidents[0].state == INCIDENT_STATE_INTERRUPTED


def test_a_cue_that_comes_and_goes_cannot_keep_it_open_for_ever(networks):
    camera = Camera(networks).play(1, HIGH).play(70, lambda time_s: LOW if time_s % 4 else missing("fire"))
    assert camera.incidents[0].state == INCIDENT_STATE_INTERRUPTED


def test_another_missing_cue_or_turning_the_cue_off_lets_it_close(networks):
    assert Camera(networks).play(1, HIGH).play(6, LOW, missing("fall")).incidents[0].state == INCIDENT_STATE_CLOSED
    assert Camera(networks).play(1, HIGH).play(6).incidents[0].state == INCIDENT_STATE_CLOSED


def test_dangers_an_hour_of_silence_apart_are_two_incidents(networks):
    camera = Camera(networks).play(1, HIGH)
    camera.send(report(3600, HIGH))
    assert [one.state for one in camera.incidents] == [INCIDENT_STATE_INTERRUPTED, INCIDENT_STATE_OPEN]


def test_a_further_danger_is_news_at_once_and_keeps_its_moment(networks):
    camera = Camera(networks).play(1, danger("fire", 0.999)).play(1, MEDIUM).play(0.5, MEDIUM, danger("fall", 0.81))
    assert list(camera.revisions[-1].dangers) == ["fire", "fall"]
    camera.play(0.5, danger("fall", 0.9)).play(0.5, danger("fall", 0.85), last=True)
    (incident,) = camera.incidents
    assert (incident.kind, incident.peak_s) == ("fire", 0)
    assert [(one.joined_s, one.strongest_s, one.cue.score) for one in incident.moments] == [
        (0, 0, 0.999),
        (2, 2.5, 0.9),
    ]
    assert all(moment.cue.sightings for moment in incident.moments)


def test_the_kind_and_sentence_are_those_of_the_peak(networks):
    crowd = [scored(name, 1.0) for name in CONTEXT]
    camera = Camera(networks).play(1, HIGH).play(1, danger("fire", 0.85), danger("weapon", 0.99), *crowd)
    (incident,) = camera.incidents
    assert incident.kind == "weapon"
    assert incident.summary == "What looks like a weapon is in view, and what looks like fire is in view."
    assert len(incident.contributions) == 8 and "others" in incident.contributions
    assert (incident.interactions[0].first, incident.interactions[0].second) == ("weapon", "fire")


def test_a_danger_short_of_its_threshold_is_not_named_and_does_not_hold_the_incident(networks):
    almost = danger("violence", 0.76)
    (incident,) = Camera(networks).play(1, HIGH, almost).play(5.5, LOW, almost).incidents
    assert (incident.summary, incident.state) == ("What looks like fire is in view.", INCIDENT_STATE_CLOSED)


def test_a_still_picture_and_a_removed_camera_end_their_incident(networks):
    assert [one.state for one in Camera(networks).play(0.5, HIGH, last=True).revisions] == [INCIDENT_STATE_CLOSED]
    camera = Camera(networks).play(1, HIGH)
    camera.send(CameraConfig(camera_id=CAMERA, removed=True), report(5, HIGH))
    assert [one.state for one in camera.incidents] == [INCIDENT_STATE_CLOSED]
    assert camera.service.snapshot(CAMERA) == b""


def test_suspicion_at_alert_does_not_hold_an_incident_open(networks):
    def pacing(time_s):
        return persons(pacer(time_s))

    camera = Camera(networks).play(60, pacing, LOW).play(1, pacing, HIGH).play(5.5, pacing, LOW)
    assert camera.risks[-1].risk >= MEDIUM_RISK
    assert [(one.state, one.kind, one.end_s) for one in camera.incidents] == [(INCIDENT_STATE_CLOSED, "fire", 60.5)]
