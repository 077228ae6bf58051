"""What happens to every camera's picture, and is no danger. Every default cue is on."""

import cv2
import numpy as np
import pytest

import cuewatch
from tests.support.video import read_pictures, with_noise, write_video

pytestmark = pytest.mark.slow


def infrared(picture, after):
    """The filter swings away in a white flash, and exposure settles on a grey, grainy picture."""
    grey = cv2.cvtColor(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
    return with_noise(grey * (0.7 + 2 * 0.6**after), after, sigma=6) if after >= 0 else picture


def lights_on(picture, after):
    return (picture * (np.array([1.3, 1.0, 0.7]) if after >= 0 else 0.25)).clip(0, 255).astype(np.uint8)


def pan(picture, after):
    width = picture.shape[1] * 2 // 3
    left = round(np.interp(after, [0, 15], [0, picture.shape[1] - width]))
    return picture[:, left : left + width - width % 2]


@pytest.mark.parametrize("change", [infrared, lights_on, pan])
@pytest.mark.parametrize("scene", ["tracking/PETS09-S2L1.mp4", "video/everyday/office_1.mp4"])
def test_it_opens_no_incident(data, tmp_path, scene, change):
    pictures = [change(picture, index - 25) for index, picture in enumerate(read_pictures(data / scene, count=65))]
    result = cuewatch.scan(write_video(tmp_path / "clip.mp4", pictures))
    assert (result.incidents, result.cue_peaks["person"] > 0.5) == ([], True)
