import numpy as np
import pytest

from tests.detector.staging import Watched


@pytest.mark.parametrize(("pictures", "fps"), [(8, 8), (4, 8), (1, 1)], ids=["1 s", "0.5 s", "one picture a second"])
def test_a_passage_between_two_usual_detections_is_an_intrusion(networks, stage, pictures, fps):
    camera = Watched(networks)
    assert not any(camera.show([stage.street] * max(fps + 2, 3), fps))
    assert any(camera.show([stage.picture((x, 280)) for x in np.linspace(100, 600, pictures)], fps))


def test_a_zone_that_is_busy_already_costs_no_more_detections(networks, walkers):
    camera = Watched(networks)
    camera.show(walkers[:16])
    before = camera.detections
    assert all(camera.show(walkers[16:]))
    assert camera.detections - before == 3
