import cv2
import numpy as np
import pytest

from cuewatch_core.faults import CROWDED
from cuewatch_core.settings import Settings
from cuewatch_services.detector.crowds import CrowdSearch, find_everyone
from cuewatch_services.detector.finder import ObjectFinder
from tests.detector.staging import Watched
from tests.support.video import read_pictures


@pytest.fixture(scope="module")
def concourse(data):
    return read_pictures(data / "video/everyday/concourse_crowd.mp4", count=26)[::12]


def tiled(picture, side):
    return np.tile(cv2.resize(picture, (768 // side, 432 // side), interpolation=cv2.INTER_AREA), (side, side, 1))


def test_a_denser_crowd_has_more_people_and_is_an_intrusion(networks, concourse):
    camera = Watched(networks)
    assert camera.show([tiled(picture, 3) for picture in concourse[:2]], fps=1)[-1]
    ordinary = find_everyone(ObjectFinder(Settings().detector, networks), tiled(concourse[0], 1))
    assert len(camera.regions.tracks.persons) > 2 * np.count_nonzero(ordinary.scores > 0.92)


def test_a_crowd_too_dense_even_for_tiles_is_a_fault_and_not_an_empty_scene(networks, concourse):
    camera = Watched(networks)
    camera.show([tiled(picture, 6) for picture in concourse[:2]], fps=1)
    assert list(camera.report.faults) == [CROWDED.name]


def test_tiles_that_found_nobody_rest_until_the_picture_is_fuller(networks, data, concourse):
    finder = ObjectFinder(Settings().detector, networks)
    search, clutter = CrowdSearch(finder), read_pictures(data / "video/scfd/nofi083.mp4", count=6)[-1]

    def is_tiled(rgb):
        whole = finder.detect(rgb)
        return search.complete(rgb, whole, 0.0) is not whole.objects

    assert [is_tiled(rgb) for rgb in (clutter, clutter, tiled(concourse[0], 3))] == [True, False, True]
