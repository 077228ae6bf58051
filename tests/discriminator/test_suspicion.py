import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK, scored
from cuewatch_core.v1 import cues_pb2
from cuewatch_services.discriminator.suspicion.actions import ACTIONS
from cuewatch_services.discriminator.suspicion.levels import ALERT, SUSPICIOUS
from cuewatch_services.discriminator.suspicion.score import Coefficients, Score
from tests.discriminator.scenes import CAMERA, Camera, missing, pacer, person, persons

YARD = [{"name": "yard", "rule": "restricted", "polygon": [[0.8, 0], [1, 0], [1, 1], [0.8, 1]]}]


def pose(nose_x=0.5, ankle_y=0.8):
    joints = [(0.5, 0.7)] * 33
    joints[0], joints[7], joints[8] = (nose_x, 0.705), (0.498, 0.705), (0.502, 0.705)
    joints[11] = joints[12] = (0.5, 0.72)
    joints[23] = joints[24] = (0.5, 0.75)
    joints[27] = joints[28] = (0.5, ankle_y)
    sighting = person(1, 5)
    sighting.landmarks.extend(value for joint in joints for value in joint)
    return scored("posture", 0.1, sightings=[sighting])


def actions_in(camera):
    return {action.name for cue in camera.suspicion for action in cue.suspicion.actions}


SCENES = {
    "loitering": (20, lambda t: [person(1, 5 + 0.2 * math.sin(t))], None),
    "pacing": (14, lambda t: [person(1, 2 + abs((0.7 * t) % 5 - 2.5))], None),
    "coming back": (13, lambda t: [person(1, 6 - abs(0.8 * t - 5))], None),
    "hesitating": (19, lambda t: [person(1, 1 + 1.6 * (t // 7) + 0.8 * min(t % 7, 2))], None),
    "looking around": (8, lambda t: [person(1, 5)], lambda t: pose(nose_x=0.51 if t % 3 < 1.5 else 0.49)),
    "following": (9, lambda t: [person(1, 0.3 + 0.7 * t), person(2, 1.7 + 0.7 * t)], None),
    "closing in": (6, lambda t: [person(1, min(1 + 1.4 * t, 5.5)), person(2, 6)], None),
    "crouching": (8, lambda t: [person(1, 5, height=1 if t < 4 else 0.55)], None),
    "running": (3, lambda t: [person(1, 0.5 + 2 * t)], None),
    "approaching a restricted zone": (4, lambda t: [person(1, 4 + 0.8 * t)], None),
    "waiting at a restricted zone": (8, lambda t: [person(1, 7.5)], None),
}


@pytest.mark.parametrize("name", [kind.name for kind in ACTIONS])
def test_each_action_is_read_and_no_other(networks, name):
    seconds, scene, posture = SCENES[name]
    camera = Camera(networks, zones=YARD if "zone" in name else [])
    camera.play(seconds, lambda t: persons(*scene(t)), posture or pose())
    assert actions_in(camera) == {name}
    action = camera.suspicion[-1].suspicion.actions[-1]
    assert action.track_id == 1 and 0 < action.start_s <= action.end_s < seconds and 0.5 <= action.confidence <= 1


def test_crouching_is_also_read_from_landmarks(networks):
    assert actions_in(Camera(networks).play(2, persons(person(1, 5)), pose(ankle_y=0.76))) == {"crouching"}


@pytest.mark.parametrize(
    "scene",
    [
        pytest.param(lambda t: [], id="nobody"),
        pytest.param(lambda t: [person(1, 0.5 + 0.8 * t)], id="walking through"),
        pytest.param(lambda t: [person(1, 0.5 + 0.8 * t), person(2, 0.9 + 0.8 * t)], id="companions"),
        pytest.param(lambda t: [person(1, 0.5 + 0.8 * t), person(2, 9.5 - 0.8 * t)], id="passing each other"),
        pytest.param(lambda t: [person(1, 1 if t % 4 < 2 else 8)], id="tracker swaps two people"),
        pytest.param(lambda t: [person(1, 5) if t < 4 else person(1, 5, 7.5, 0.5)], id="legs hidden"),
    ],
)
def test_ordinary_movement_is_no_action(networks, scene):
    camera = Camera(networks).play(10, lambda t: persons(*scene(t)), pose())
    assert len(camera.suspicion) == 20 and not any(cue.score for cue in camera.suspicion)


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(1, 12), st.integers(1, 30)), max_size=14), st.floats(0.5, 1.5))
def test_the_running_score_equals_the_direct_formula(script, scale):
    """Each row is an action's kind, then the seconds that it lasts and that pass before that kind comes again."""
    alpha, beta, gamma = coefficients = Coefficients(*(scale * base for base in Coefficients()))
    acts, free_s = [], [0, 0, 0]
    for kind, length_s, pause_s in script:
        count = 1 + sum(other == kind and free_s[kind] - end_s <= 120 for other, _, end_s, _ in acts)
        acts.append((kind, free_s[kind], free_s[kind] + length_s, count))
        free_s[kind] += length_s + pause_s + 1
    score = Score(0)
    for now_s in range(max(free_s) + 5):
        direct = 0.0
        for kind, start_s, end_s, count in acts:
            if start_s <= now_s <= end_s:
                (score.current.get(str(kind)) or score.begin(str(kind), now_s, 1.0)).end_s = now_s
            if start_s <= now_s:
                effect = (1 + math.tanh(alpha * (min(now_s, end_s) - start_s))) * math.log(1 + beta * count)
                direct += effect * math.exp(-gamma * max(now_s - end_s, 0))
        assert score.advance(now_s, coefficients, gap_s=0) == pytest.approx(direct)


def test_suspicion_rises_visibly_through_its_levels_to_medium_risk_and_then_fades(networks):
    camera = Camera(networks).play(90, lambda t: persons(pacer(t)))
    first_alert = next(index for index, cue in enumerate(camera.suspicion) if cue.score >= ALERT)
    before, at = camera.suspicion[first_alert - 1 : first_alert + 1]
    assert before.suspicion.trend > 0 and before.detail.startswith("suspicious, rising: ")
    assert [span.level for span in at.suspicion.spans][-2:] == [
        cues_pb2.SUSPICION_LEVEL_SUSPICIOUS,
        cues_pb2.SUSPICION_LEVEL_ALERT,
    ]
    assert at.suspicion.spans[-1].start_s == at.suspicion.spans[-2].end_s == first_alert / 2
    assert all(MEDIUM_RISK <= message.risk < HIGH_RISK for message in camera.risks[first_alert + 20 :])
    assert not camera.incidents
    camera.play(14, persons(pacer(90)))
    assert camera.suspicion[-1].score < camera.suspicion[-15].score
    assert camera.play(6, persons()).suspicion[-1].score == 0


def test_it_opens_an_incident_where_the_settings_say_so(networks):
    (incident,) = Camera(networks, suspicion_opens_incidents=True).play(60, lambda t: persons(pacer(t))).incidents
    assert incident.kind == "suspicion"
    assert incident.summary.startswith("Suspicious behaviour has built up (") and "pacing" in incident.summary


def test_it_is_absent_when_off_and_missing_without_tracks(networks):
    assert not Camera(networks, cues={"suspicion": "off"}).play(1, persons(person(1, 5))).suspicion
    assert Camera(networks).play(1, missing("person")).suspicion[-1].state == cues_pb2.CUE_STATE_MISSING


def test_someone_who_sits_for_long_stays_uncertain(networks):
    assert 0 < Camera(networks).play(120, persons(person(1, 5))).suspicion[-1].score < SUSPICIOUS


def test_a_busy_street_neither_saturates_it_nor_grows_its_memory(networks):
    chance = random.Random(0)
    walkers = [(2 * n, chance.uniform(0.5, 2.0), chance.choice((7, 8, 9)), chance.random() < 0.5) for n in range(120)]

    def street(time_s):
        places = [(n + 1, (time_s - start_s) * speed, y, back) for n, (start_s, speed, y, back) in enumerate(walkers)]
        waiting = [person(1000 + n, 1 + n, 3) for n in range(6)]
        return persons(*waiting, *(person(n, 10 - x if back else x, y) for n, x, y, back in places if 0.2 < x < 9.8))

    camera = Camera(networks).play(60, street)
    early = len(camera.service.snapshot(CAMERA))
    camera.play(180, street)
    assert {"running", "loitering"} <= actions_in(camera)
    assert max(cue.score for cue in camera.suspicion) < SUSPICIOUS
    assert len(camera.service.snapshot(CAMERA)) < 1.5 * early
