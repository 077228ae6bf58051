import cv2
import numpy as np
import pytest

from cuewatch_core.faults import MOVED
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING
from cuewatch_services.detector.view import ViewMonitor
from tests.detector.staging import Watched
from tests.support.settings import zone_rules
from tests.support.video import scenery, with_noise

SIZE_WH = (400, 300)
ELSEWHERE = scenery(size_wh=SIZE_WH)


def aimed(picture, right=0.0, zoom=1.0, degrees=0.0):
    move = cv2.getRotationMatrix2D((250, 250), degrees, zoom) - [[0, 0, 50 + right * SIZE_WH[0]], [0, 0, 100]]
    return cv2.warpAffine(picture, move, SIZE_WH, borderMode=cv2.BORDER_REFLECT)


def with_clock(picture):
    return cv2.putText(picture.copy(), "2026-01-02 12:00:01", (4, 24), 0, 0.7, (255, 255, 255), 2)


def behind_a_lorry(picture, step):
    canvas, width = aimed(picture), min(50 * (step + 1), SIZE_WH[0])
    canvas[:, :width] = ELSEWHERE[:, -width:]
    return canvas


def infrared(picture, step):
    grey = (aimed(picture) @ np.array([0.7, 0.8, -0.5])).clip(0, 255) * np.linspace(0.2, 1, SIZE_WH[1])[:, None]
    return with_noise(np.dstack([grey] * 3) * (0.8 + 2 * 0.6**step), step, sigma=8)


MOVES = {
    "turned away": lambda picture, step: ELSEWHERE,
    "knocked": lambda picture, step: aimed(picture, right=0.08),
    "slow pan": lambda picture, step: aimed(picture, right=0.01 * step),
    "zoom": lambda picture, step: aimed(picture, zoom=1.4),
    "roll": lambda picture, step: aimed(picture, degrees=20),
}
NO_MOVES = {
    "lights off": lambda picture, step: with_noise(aimed(picture) * 0.03 + 8, step),
    "dusk": lambda picture, step: with_noise(aimed(picture) * 0.2, step),
    "glare": lambda picture, step: cv2.convertScaleAbs(aimed(picture), alpha=2.5),
    "infrared": infrared,
    "shake": lambda picture, step: aimed(picture, right=0.02 * (-1) ** step),
    "lorry": behind_a_lorry,
    "another size": lambda picture, step: cv2.resize(aimed(picture), (320, 180)),
}


@pytest.mark.parametrize("name", MOVES | NO_MOVES)
def test_only_the_cameras_own_movement_counts_and_only_until_it_returns(walkers, name):
    view, states = ViewMonitor(), []
    for index, picture in enumerate(walkers):
        rgb = (MOVES | NO_MOVES)[name](picture, index - 20) if 20 <= index < 36 else aimed(picture)
        view.observe(with_clock(rgb), index / 8, closely=index % 8 == 7)
        states.append(view.has_moved)
    assert not any(states[:20] + states[-1:])
    assert states[35] if name in MOVES else not any(states)


def test_zones_are_suspended_in_another_view_until_it_returns_or_they_are_saved_again(networks, stage, walkers):
    hedge = {"name": "hedge", "rule": "ignore", "polygon": [[0, 0], [0.2, 0], [0.2, 0.2], [0, 0.2]]}
    camera, grass = Watched(networks, hedge), stage.street[288:, :384]
    road = [picture[100:388, 384:] for picture in walkers[::8]]
    camera.show([grass] * 3, fps=1)
    assert not any(camera.show(road[:3], fps=1))
    assert (list(camera.report.faults), camera.cue("intrusion").state) == ([MOVED.name], CUE_STATE_MISSING)
    assert np.array_equal(camera.regions.frame.rgb, road[2])
    camera.show([grass], fps=1)
    assert not camera.report.faults
    assert not np.array_equal(camera.regions.frame.rgb, grass)
    camera.show(road[:1], fps=1)
    camera.configure(zone_rules())
    assert camera.show(road[1:4], fps=1)[-1]
    assert not camera.report.faults
