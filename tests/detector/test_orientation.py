import numpy as np
import pytest

from cuewatch_core.faults import TURNED
from tests.detector.staging import Watched
from tests.support.settings import zone_rules
from tests.support.video import read_pictures


@pytest.mark.parametrize("turn", [1, 2])
def test_a_turned_camera_is_a_fault_until_it_is_set_right(networks, walkers, turn):
    camera = Watched(networks)
    camera.show([np.ascontiguousarray(np.rot90(picture, turn)) for picture in walkers[:21:10]], fps=1)
    assert TURNED.name in camera.report.faults
    camera.configure(zone_rules() | {"rotate": 90 * turn})
    camera.show(walkers[:1])
    assert not camera.report.faults


@pytest.mark.parametrize("name", ["gym/plank", "ceiling/fall-05"])
def test_someone_lying_down_or_seen_from_above_is_no_turned_camera(networks, data, name):
    camera = Watched(networks)
    camera.show(read_pictures(data / f"video/{name}.mp4")[-45::15], fps=1)
    assert not camera.report.faults
