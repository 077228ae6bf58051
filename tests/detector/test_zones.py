import numpy as np
import pytest

from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Rules
from cuewatch_services.detector.crowding import CROWDING
from cuewatch_services.detector.zones import INTRUSION, LOITERING

LOWER_HALF = [[0, 0.5], [1, 0.5], [1, 1], [0, 1]]
INSIDE, HEAD_ONLY, AT_THE_BOTTOM_EDGE = (0.4, 0.3, 0.5, 0.6), (0.4, 0.1, 0.5, 0.45), (0.4, 0.7, 0.5, 1.0)


def alarms(kind, zone, box_at, seconds, label="person", id_at=lambda t: 1, motionless=frozenset()):
    """The times at which the cue is at its threshold."""
    reader, times = kind.make(Rules(zones=[{"name": "yard", "polygon": LOWER_HALF, **zone}]), None), []
    for step in range(2 * seconds):
        xyxy = box_at(step / 2)
        ids = np.array([id_at(step / 2)])
        tracks = Objects(np.array([xyxy]), np.array([0.99]), np.array([label]), ids) if xyxy else Objects()
        reader.observe(Regions(Frame("camera", step / 2), tracks, detected=step % 2 == 0, motionless=motionless))
        (cue,) = reader.cues()
        if cue.score >= cue.threshold > 0:
            assert (cue.detail, len(cue.sightings)) == ("yard", 1)
            times.append(step / 2)
    return times


@pytest.mark.parametrize(
    ("box_at", "label", "active", "first_s"),
    [
        (lambda t: None, "person", [], None),
        (lambda t: INSIDE, "person", [], 1.0),
        (lambda t: AT_THE_BOTTOM_EDGE, "person", [], 1.0),
        (lambda t: INSIDE if t >= 3 else HEAD_ONLY, "person", [], 3.5),
        (lambda t: INSIDE if 2 <= t < 3 else None, "person", [], None),
        (lambda t: INSIDE, "car", [], None),
        (lambda t: INSIDE, "person", ["23:00-01:00"], 1.0),
        (lambda t: INSIDE, "person", ["09:00-17:00"], None),
    ],
)
def test_feet_in_a_restricted_zone_are_an_intrusion(box_at, label, active, first_s):
    assert next(iter(alarms(INTRUSION, {"rule": "restricted", "active": active}, box_at, 6, label)), None) == first_s


@pytest.mark.parametrize(("away_s", "first_s"), [(0, 20.0), (3, 20.0), (8, 38.0)])
def test_loitering_needs_the_dwell_time_and_forgives_only_a_real_absence(away_s, first_s):
    times = alarms(
        LOITERING, {"rule": "loitering", "dwell_s": 20}, lambda t: None if 10 <= t < 10 + away_s else INSIDE, 45
    )
    assert times[0] == first_s


@pytest.mark.parametrize(("then", "first_s"), [(INSIDE, 20.0), (AT_THE_BOTTOM_EDGE, 30.0)])
def test_a_new_track_id_restarts_the_count_only_in_another_place(then, first_s):
    zone = {"rule": "loitering", "dwell_s": 20}
    assert (
        alarms(LOITERING, zone, lambda t: INSIDE if t < 10 else then, 45, id_at=lambda t: 1 + (t >= 10))[0] == first_s
    )


def test_a_figure_that_has_never_moved_does_not_loiter():
    assert not alarms(LOITERING, {"rule": "loitering", "dwell_s": 1}, lambda t: INSIDE, 45, motionless={1})


FIRE_LANE = {"rule": "loitering", "dwell_s": 120, "classes": ["vehicle"]}
DRIVING_IN = [(x, 0.3, x + 0.1, 0.6) for x in np.linspace(0, 0.4, 8)]


@pytest.mark.parametrize(
    ("box_at", "label", "first_s"),
    [
        (lambda t: INSIDE, "car", 120.0),
        (lambda t: None if 60 <= t < 100 else INSIDE, "truck", 120.0),
        (lambda t: INSIDE if t < 90 or t >= 104 else DRIVING_IN[int(2 * (t - 100))] if t >= 100 else None, "car", None),
        (lambda t: INSIDE, "person", None),
    ],
    ids=["parked", "hidden by a lorry", "another takes its place", "no vehicle"],
)
def test_a_parked_vehicle_keeps_its_time(box_at, label, first_s):
    times = alarms(LOITERING, FIRE_LANE, box_at, 130, label, id_at=lambda t: 1 + (t >= 100))
    assert next(iter(times), None) == first_s


@pytest.mark.parametrize(
    ("count_at", "first_s"),
    [
        (lambda t: 3, None),
        (lambda t: 4 if t % 4 < 1 else 3, None),
        (lambda t: 4, 3.0),
        (lambda t: 3 if t % 4 == 2 else 4, 3.0),
        (lambda t: 6 if 5 <= t < 8 else 1, None),
    ],
    ids=["full", "a fourth flickers", "one too many", "one is hidden now and then", "a group passes"],
)
def test_crowding_is_steady_against_flicker(count_at, first_s):
    reader = CROWDING.make(
        Rules(zones=[{"name": "yard", "rule": "crowding", "max_count": 3, "polygon": LOWER_HALF}]), None
    )
    raised = []
    for time_s in np.arange(0, 20, 0.5):
        count = count_at(time_s)
        tracks = Objects(np.array([INSIDE] * count), np.ones(count), np.array(["person"] * count), np.arange(count))
        reader.observe(Regions(Frame("camera", time_s, closes_step=True), tracks, detected=True))
        raised += [time_s] * (reader.cues()[0].score >= 0.5)
    assert raised == (list(np.arange(first_s, 20, 0.5)) if first_s else [])


@pytest.mark.parametrize(
    ("gap_s", "faults", "motionless", "is_entry"),
    [
        (2, {"overloaded"}, (), True),
        (0.1, {"overloaded"}, (), False),
        (2, (), (), False),
        (2, {"overloaded"}, {1}, False),
    ],
    ids=["after a loss", "another picture follows soon", "after a doze", "a poster"],
)
def test_one_detection_is_an_intrusion_only_where_no_second_can_be_had(gap_s, faults, motionless, is_entry):
    reader = INTRUSION.make(Rules(zones=[{"name": "yard", "polygon": LOWER_HALF, "rule": "restricted"}]), None)
    reader.observe(Regions(Frame("camera", 0, moving=True, number=1), Objects(), detected=True))
    frame = Frame("camera", gap_s, moving=True, number=1 + round(25 * gap_s), faults=frozenset(faults))
    tracks = Objects(np.array([INSIDE]), np.array([0.99]), np.array(["person"]), np.array([1]))
    reader.observe(Regions(frame, tracks, detected=True, motionless=frozenset(motionless)))
    assert (reader.cues()[0].score > 0.5) == is_entry
