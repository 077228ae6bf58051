import numpy as np
import pytest

from cuewatch_core.objects import Objects, iou
from cuewatch_services.detector.tracker import Tracker
from tests.support.video import scenery, with_block

SCENE = scenery()


def box(x, y=100):
    return np.array([x, y, x + 24, y + 56], np.float32) / [320, 240, 320, 240]


def persons(*boxes, score=0.999):
    count = len(boxes)
    return Objects(np.reshape(boxes, (-1, 4)), np.full(count, score), np.full(count, "person"), np.zeros(count, int))


def follow(tracker, picture, time_s, found=None):
    tracker.carry(picture, time_s)
    if found is not None:
        tracker.correct(picture, found)
    return tracker.objects


@pytest.mark.parametrize("pace_px", [0, 2, 6])
def test_a_box_keeps_up_between_detections(pace_px):
    tracker = Tracker(0.9)
    for index in range(32):
        x = 20 + pace_px * index
        tracks = follow(tracker, with_block(SCENE, x), index / 8, persons(box(x)) if index % 8 == 0 else None)
        assert tracks.track_ids.tolist() == [1]
        assert iou(tracks.xyxy, box(x)[None])[0, 0] > 0.7


def test_two_who_cross_keep_their_ids():
    tracker = Tracker(0.9)
    for index in range(41):
        right, left = 60 + 4 * index, 220 - 4 * index
        picture = with_block(with_block(SCENE, right), left, y=104)
        tracks = follow(tracker, picture, index / 8, persons(box(right), box(left, 104)) if index % 8 == 0 else None)
    assert tracks.track_ids[np.argsort(-tracks.xyxy[:, 0])].tolist() == [1, 2]


def test_someone_seated_stays_one_track_while_the_detector_misses_them_and_goes_when_they_do():
    tracker, seated = Tracker(0.9), with_block(SCENE, 50)
    for second in range(200):
        tracks = follow(tracker, seated, second, persons(box(50)) if second < 4 or second == 150 else persons())
        assert tracks.track_ids.tolist() == [1]
    assert [len(follow(tracker, SCENE, second, persons())) for second in (200, 201)] == [1, 0]


def test_a_post_that_passed_for_a_person_does_not_stay_one():
    tracker, post = Tracker(0.9), with_block(SCENE, 50)
    shown = [len(follow(tracker, post, s, persons(box(50), score=0.92) if s < 4 else persons())) for s in range(10)]
    assert shown[5:] == [0] * 5
