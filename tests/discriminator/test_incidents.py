import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK, scored
from cuewatch_core.faults import FAULTS
from cuewatch_core.v1.cameras_pb2 import (
    CAMERA_STATUS_COVERED,
    CAMERA_STATUS_DEGRADED,
    CAMERA_STATUS_OFFLINE,
    CameraConfig,
)
from cuewatch_core.v1.incidents_pb2 import INCIDENT_STATE_CLOSED, INCIDENT_STATE_INTERRUPTED, INCIDENT_STATE_OPEN
from tests.discriminator.scenes import (
    CAMERA,
    CONTEXT,
    EVERY_DANGER,
    Camera,
    cues_of,
    danger,
    missing,
    pacer,
    persons,
    report,
)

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


@pytest.mark.parametrize(("kind", "zone", "count"), [("intrusion", "door", 2), ("fire", "", 1)])
def test_under_overload_an_emptied_zone_does_not_hide_its_next_entry(networks, kind, zone, count):
    seen = cues_of({(kind, zone)})
    camera = Camera(networks).play(1, *seen).play(8, missing(kind), faults=["overloaded"]).play(1, *seen)
    assert [one.state for one in camera.incidents] == [INCIDENT_STATE_INTERRUPTED, INCIDENT_STATE_OPEN][-count:]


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


def test_a_further_danger_has_an_incident_of_its_own_at_once(networks):
    camera = Camera(networks).play(1, danger("fire", 0.999)).play(1, MEDIUM).play(0.5, MEDIUM, danger("fall", 0.81))
    assert (camera.revisions[-1].kind, camera.revisions[-1].revision) == ("fall", 1)
    camera.play(0.5, danger("fall", 0.9)).play(0.5, danger("fall", 0.85), last=True)
    assert [(one.kind, one.start_s, one.peak_s, one.end_s) for one in camera.incidents] == [
        ("fire", 0, 0, 2),
        ("fall", 2, 2.5, 3),
    ]
    (moment,) = camera.incidents[1].moments
    assert (moment.joined_s, moment.strongest_s, moment.cue.score, len(moment.cue.sightings)) == (2, 2.5, 0.9, 1)


def test_reasons_cover_its_own_danger_and_the_context(networks):
    crowd = [scored(name, 1.0) for name in CONTEXT]
    camera = Camera(networks).play(1, danger("fire", 0.85), danger("weapon", 0.99), *crowd)
    weapon, fire = camera.incidents
    assert (weapon.summary, fire.summary) == (
        "What looks like a weapon is in view.",
        "What looks like fire is in view.",
    )
    assert set(weapon.contributions) == {"weapon", *CONTEXT} and set(fire.contributions) == {"fire", *CONTEXT}
    assert HIGH_RISK <= fire.peak_risk < weapon.peak_risk < camera.risks[-1].risk


@given(st.lists(st.tuples(st.sampled_from([0.5, 2, 5, 5.5, 12]), st.sets(st.sampled_from(EVERY_DANGER))), max_size=8))
def test_each_danger_has_the_incidents_that_it_would_have_alone(networks, script):
    camera, expected, seen_s = Camera(networks), {}, {}
    for seconds, present in script:
        for one in present:
            if camera.time_s - seen_s.get(one, -99) > 5.5:
                expected.setdefault(one, []).append([camera.time_s, None])
            expected[one][-1][1] = seen_s[one] = camera.time_s + seconds - 0.5
        camera.play(seconds, *cues_of(present))
    camera.messages += camera.service.flush()
    found = {}
    for one in camera.incidents:
        found.setdefault((one.kind, one.zone or one.prompt), []).append([one.start_s, one.end_s])
        assert (one.state, list(one.dangers), list(one.contributions)) == (
            INCIDENT_STATE_CLOSED,
            [one.kind],
            [one.kind],
        )
        assert one.baseline + sum(one.contributions.values()) == pytest.approx(one.peak_risk)
        assert one.zone in one.summary and one.prompt in one.summary
    assert found == expected


def test_two_dangers_just_short_of_their_thresholds_open_one_incident_whatever_else_stands(networks):
    standing, fight, weapon = danger("fire", 0.99), danger("violence", 0.795), danger("weapon", 0.793)
    camera = Camera(networks).play(2, standing, fight)
    assert [one.kind for one in camera.incidents] == ["fire"]
    camera.play(3, standing, fight, weapon).play(3, standing, danger("violence", 0.793), danger("weapon", 0.795))
    _, incident = camera.incidents
    assert (incident.kind, set(incident.contributions)) == ("violence", {"violence", "weapon"})
    assert incident.peak_risk >= HIGH_RISK


def test_a_late_report_keeps_its_zone_beside_another(networks):
    camera = Camera(networks, ("detector", "behaviour"))
    camera.send(*(report(n / 2, service="behaviour") for n in range(10)))
    camera.send(report(0, *cues_of({("intrusion", "door")})), report(5, *cues_of({("intrusion", "lawn")})))
    camera.send(report(5, service="behaviour"))
    assert sorted(one.zone for one in camera.incidents) == ["door", "lawn"]


@pytest.mark.parametrize("sensitivity", [0, 0.3, 0.5, 1])
def test_the_published_threshold_is_the_score_that_opens_an_incident(networks, sensitivity):
    camera = Camera(networks, cues={"fire": sensitivity}).play(0.5, LOW)
    threshold = camera.risks[0].cues[0].threshold
    assert not camera.play(1, danger("fire", threshold - 1e-6)).incidents
    assert camera.play(1, danger("fire", threshold + 1e-6)).incidents[0].cues[0].threshold == threshold


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_fault_that_hides_danger_makes_calm_unknown_but_a_seen_danger_counts(networks, fault):
    camera = Camera(networks).play(1, LOW, faults=[fault.name])
    calm = camera.risks[-1]
    assert (calm.status, calm.faults, calm.HasField("risk")) == (
        CAMERA_STATUS_DEGRADED,
        [fault.name],
        not fault.hides_danger,
    )
    assert camera.play(0.5, HIGH, faults=[fault.name]).risks[-1].risk >= HIGH_RISK
    assert [one.state for one in camera.play(6, LOW, faults=[fault.name]).incidents] == [INCIDENT_STATE_CLOSED]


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


def test_calm_is_unknown_while_a_service_warms_up(networks):
    camera = Camera(networks).play(1, LOW, missing("fall"), status=CAMERA_STATUS_DEGRADED)
    assert not camera.risks[-1].HasField("risk")
    assert camera.play(0.5, HIGH, missing("fall"), status=CAMERA_STATUS_DEGRADED).incidents
