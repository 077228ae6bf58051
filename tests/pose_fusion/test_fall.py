"""A real fall, rearranged in time, stands in for what we have no footage of: getting up, and lying down slowly."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import cuewatch
from cuewatch_core.errors import InputError
from cuewatch_core.linear import load_head
from cuewatch_core.messages import SAMPLE_FPS, Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Settings
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING, CUE_STATE_VALUE
from cuewatch_services.pose_fusion.collapse import descent_of
from cuewatch_services.pose_fusion.fall import WEIGHTS_FILE, FallReader, chance_of_fall
from cuewatch_training.recipes import Job, run
from tests.support.video import read_pictures

STANDING = Objects(np.array([[0.27, 0.0, 0.44, 0.95]]), np.ones(1), np.array(["person"]), np.array([1]))


@pytest.fixture(scope="module")
def falling(data):
    """At 15 a second: upright at first, down from the 35th on."""
    return read_pictures(data / "video/gmdcsa24/subject_3_fall_16.mp4")[16:]


def watch(networks, pictures, tracks=STANDING, tracked_for=1):
    """The cue at each step. The detector loses the person after `tracked_for` pictures; None is a still moment."""
    reader, cues = FallReader(networks), []
    for number, rgb in enumerate(pictures):
        frame = Frame("room", number / SAMPLE_FPS, rgb, closes_step=number % 4 == 0)
        reader.observe(Regions(frame, tracks if number < tracked_for else Objects(), detected=number == 0))
        cues += reader.cues() if frame.closes_step else []
    return cues


def alarms(cues):
    return [cue.score >= cue.threshold > 0 for cue in cues]


@pytest.mark.parametrize(
    "alter",
    [lambda rgb: rgb, lambda rgb: rgb // 2, lambda rgb: cv2.resize(rgb, None, fx=0.3, fy=0.3)],
    ids=["as filmed", "dim", "small"],
)
def test_a_person_whom_the_detector_loses_is_found_on_the_floor(networks, falling, alter):
    cues = watch(networks, map(alter, falling[::2]))
    assert alarms(cues)[-1]
    assert not any(alarms(cues)[:4])
    (body,) = cues[-1].sightings
    assert body.track_id == 1
    assert body.box.y1 > 0.6


@pytest.mark.parametrize(("every", "state"), [(8, CUE_STATE_VALUE), (15, CUE_STATE_VALUE), (60, CUE_STATE_MISSING)])
def test_a_fall_is_caught_at_one_or_two_pictures_a_second_and_is_missing_at_fewer(networks, falling, every, state):
    reader = FallReader(networks)
    for number, rgb in enumerate([*falling[::every], *[falling[-1]] * 2]):
        frame = Frame("room", number * every / 15, rgb, moving=True, closes_step=True, number=number + 1)
        reader.observe(Regions(frame, Objects() if number else STANDING, detected=True))
        cues = reader.cues()
    assert (cues[0].state, alarms(cues)) == (state, [state == CUE_STATE_VALUE])


def test_the_cue_lasts_while_the_person_lies_still_and_ends_when_they_are_up(networks, falling):
    still = ([None] * 31 + [falling[-1]]) * 15
    raised = alarms(watch(networks, [*falling[::2], *still, *falling[::-2], *[falling[0]] * 8]))
    assert all(raised[9:128])
    assert not any(raised[-2:])


def test_going_down_and_straight_up_again_is_no_fall(networks, falling):
    assert not any(alarms(watch(networks, [*falling[:24:2], *falling[24::-2], *[falling[0]] * 16])))


def test_vanishing_beside_a_new_object_is_no_fall(networks, falling):
    assert not any(alarms(watch(networks, [falling[0]] * 8 + [falling[-1]] * 32)))


def test_a_person_who_is_still_tracked_upright_has_not_fallen(networks, falling):
    assert not any(cue.score for cue in watch(networks, falling[::2], tracked_for=99))


def test_a_box_around_nobody_starts_no_fall(networks, falling):
    beside = replace(STANDING, xyxy=np.array([[0.62, 0.0, 0.79, 0.95]]))
    assert not any(alarms(watch(networks, falling[::2], beside)))


def test_the_picture_may_change_size(networks, falling):
    pictures = [*falling[:20:2], *(rgb[:, :300] for rgb in falling[20::2])]
    assert not any(cue.score for cue in watch(networks, pictures))


@given(st.lists(st.floats(0, 2), min_size=1, max_size=40))
def test_descent_never_exceeds_what_was_lost_for_good(depths):
    assert 0 <= descent_of(np.arange(len(depths)) / SAMPLE_FPS, np.array(depths)) <= depths[-1] - min(depths) + 1e-9


@pytest.mark.parametrize(("seconds", "descent"), [(0.5, 0.8), (1.0, 0.8), (4.0, 0.2), (0.125, 0.0)])
def test_descent_tells_a_fall_from_lying_down_and_from_a_jump_cut(seconds, descent):
    times_s = np.arange(48) / SAMPLE_FPS
    assert descent_of(times_s, np.interp(times_s, [1, 1 + seconds], [0, 0.8])) == pytest.approx(descent)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "kinds"),
    [("3_fall_01", ["fall"]), ("2_fall_13", ["fall"]), ("3_adl_07", []), ("3_adl_19", [])],
    ids=["off a bed", "backwards", "squats", "picking things up"],
)
def test_a_scan_opens_an_incident_for_falls_only(data, name, kinds):
    cues = dict.fromkeys(("weapon", "fire", "violence", "crash", "anomaly"), "off")
    result = cuewatch.scan(data / f"video/gmdcsa24/subject_{name}.mp4", Settings(defaults={"cues": cues}))
    assert [incident.kind for incident in result.incidents] == kinds


@pytest.mark.slow
def test_training_needs_both_labels_and_puts_the_threshold_between_them(data, networks, tmp_path):
    job = Job(tmp_path / "manifest.csv", tmp_path, Settings(), networks, tmp_path, seed=0, force=True)
    rows = ["path,label,group", f"{data}/video/gmdcsa24/subject_3_adl_07.mp4,normal,a"]
    job.data.write_text("\n".join(rows))
    with pytest.raises(InputError, match="labelled 'fall' and 'normal'"):
        run("fall", "train", job)
    job.data.write_text("\n".join([*rows, f"{data}/video/gmdcsa24/subject_3_fall_01.mp4,fall,b"]))
    run("fall", "train", job)
    head = load_head(tmp_path / WEIGHTS_FILE)
    assert chance_of_fall(head, 0.5) < head.threshold < chance_of_fall(head, 1.2)
