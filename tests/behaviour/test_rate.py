import numpy as np
import pytest

from cuewatch_core.faults import LOW_RATE, OVERLOADED
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.rate import PictureRate
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING
from cuewatch_services.pipeline.wiring import build_service, camera_config
from tests.support.video import scenery

FULL = [(0.133, 2, True)] * 8


@pytest.mark.parametrize(
    ("steps", "is_low"),
    [
        ([(1.0, 1, True)] * 3, True),
        ([(0.5, 1, True)] * 3 + [(0.5, 1, False)] * 20, True),
        ([(0.2, 1, True)] * 9, False),
        (FULL + [(2.0, 30, False)] * 9, False),
        (FULL + [(2.0, 30, True)] * 9, False),
        (FULL + [(1.0, 1, True)] * 2 + [(1.0, 1, False)] * 20, False),
        ([(0.0, 1, True), (3.0, 1, True), (0.133, 2, True)], False),
        ([(1.0, 1, True)] * 9 + FULL, False),
    ],
    ids=["1 a second", "2 and then still", "5", "dozing", "dropping", "fewer when still", "a stall", "raised"],
)
def test_only_a_source_that_gives_few_pictures_of_movement_has_a_low_rate(steps, is_low):
    rate, time_s, number = PictureRate(), 0.0, 0
    for seconds, pictures, moving in steps:
        time_s, number = time_s + seconds, number + pictures
        rate.observe(Frame("yard", time_s, moving=moving, number=number))
    assert rate.is_low == is_low


@pytest.mark.parametrize(("name", "cues"), [("behaviour", ["violence", "anomaly"]), ("scene", ["crash", "congestion"])])
@pytest.mark.parametrize(("fault", "fps", "faults"), [(LOW_RATE, 1, ()), (OVERLOADED, 25, [OVERLOADED.name])])
def test_cues_that_read_movement_are_missing_with_too_few_pictures(networks, name, cues, fault, fps, faults):
    service = build_service(name, Settings(), networks)
    list(service.handle(camera_config("yard", Rules())))
    for second in range(3):
        rgb, number = np.roll(scenery(), second), fps * second + 1
        frame = Frame("yard", second, rgb, moving=True, closes_step=True, number=number, faults=frozenset(faults))
        (report,) = service.handle(Regions(frame, Objects()))
    assert [cue.name for cue in report.cues if cue.state == CUE_STATE_MISSING] == cues
    assert list(report.faults) == [fault.name]
