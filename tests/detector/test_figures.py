import cv2
import numpy as np
import pytest

from cuewatch_core.messages import Frame
from cuewatch_core.settings import Rules, Settings
from cuewatch_services.pipeline.wiring import build_service, camera_config
from tests.detector.staging import Watched
from tests.support.settings import zone_rules
from tests.support.video import read_pictures, scenery, with_noise

PLACE = (300, 250)
AROUND_ITS_FEET = [[0.3, 0.4], [0.6, 0.4], [0.6, 0.72], [0.3, 0.72]]


@pytest.fixture(scope="module")
def walking(data):
    """Seven pictures a second."""
    return read_pictures(data / "tracking/PETS09-S2L1.mp4", count=340)


def test_a_poster_is_no_intruder_in_any_light_or_wind_or_behind_a_passer_by(networks, stage):
    camera, poster = Watched(networks, polygon=AROUND_ITS_FEET), stage.picture(PLACE)
    grey = cv2.cvtColor(cv2.cvtColor(poster, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    changes = [poster, with_noise(poster, 0), np.roll(poster, (3, -4), (0, 1)), poster // 2, grey, poster]
    assert not any(camera.show(changes, fps=1))
    assert not any(camera.show(stage.picture(PLACE, (x, 300)) for x in range(150, 470, 10)))
    assert not any(camera.show([poster] * 2, fps=1))
    assert {sighting.motionless for sighting in camera.cue("person").sightings} == {True}


def test_someone_who_walks_in_and_stands_still_stays_an_intruder(networks, stage):
    camera, standing = Watched(networks), stage.picture(PLACE)
    camera.show([stage.street] * 2 + [stage.picture((x, 250)) for x in range(140, 300, 10)])
    camera.show([standing] * 2, fps=0.002)
    assert camera.show([standing], fps=1)[-1]
    camera.configure(zone_rules(name="renamed"))
    assert camera.show([standing] * 2, fps=1)[-1]
    (before,) = camera.cue("intrusion").sightings
    hidden = standing.copy()
    hidden[200:450, 200:600] = scenery(size_wh=(400, 250))
    assert not camera.show([hidden] * 3, fps=0.1)[-1]
    assert camera.show([standing] * 3, fps=1)[-1]
    assert camera.cue("intrusion").sightings[0].track_id != before.track_id


def test_someone_who_is_there_from_the_start_is_caught_once_they_sway(networks, stage):
    camera = Watched(networks)
    assert not any(camera.show([stage.picture(PLACE)] * 2, fps=1))
    assert all(camera.show([stage.picture((303, 250))] * 3, fps=1))


@pytest.mark.parametrize("apart_s", [2, 4])
def test_walkers_are_no_posters_when_pictures_are_seconds_apart(networks, walking, apart_s):
    camera, sightings = Watched(networks), []
    for number, picture in enumerate(walking[:: 7 * apart_s]):
        camera.show([picture], fps=1 / apart_s)
        sightings += camera.cue("person").sightings if number > 2 else []
    assert sum(one.motionless for one in sightings) < 0.1 * len(sightings)


def test_a_figure_in_a_still_picture_is_an_intruder(networks, stage):
    service = build_service("detector", Settings(), networks)
    list(service.handle(camera_config("yard", Rules(**zone_rules()))))
    _, report = service.handle(Frame("yard", 0, stage.picture(PLACE), moving=True, closes_step=True, still=True))
    assert next(cue.score for cue in report.cues if cue.name == "intrusion") > 0.5
