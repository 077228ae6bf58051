import re

import numpy as np
import pytest

from cuewatch.explaining.analysis import analyse
from cuewatch.explaining.page import render_page
from cuewatch_core.errors import InputError
from cuewatch_core.settings import Rules
from cuewatch_services.discriminator.features import features_of
from cuewatch_services.discriminator.noisy_or import noisy_or
from tests.discriminator.scenes import danger, person, persons


def scenes(count):
    """Fire ranges widely, a weapon is only ever faint, and a few people come and go."""
    random, found = np.random.default_rng(0), []
    for _ in range(count):
        crowd = persons(*(person(n, n) for n in range(random.integers(4))))
        cues = [danger("fire", random.random()), danger("weapon", 0.4 * random.random()), crowd]
        found.append(features_of({cue.name: cue for cue in cues}, Rules()))
    return np.array(found)


def test_every_method_finds_the_cue_that_drives_risk_and_the_page_stands_alone():
    analysis = analyse(scenes(120), noisy_or)
    assert analysis.names == ["fire", "weapon", "person"]
    assert all(weights[0] > 0.6 for weights in analysis.importance.values())
    assert analysis.pearson[0, -1] > 0.8 and analysis.spearman[0, -1] > 0.9 and analysis.tree_fit > 0.9
    assert analysis.interactions[0, 1] < 0
    page = render_page(analysis, noisy_or, "moments from <one> file")
    assert "&lt;one&gt;" in page and "fire and weapon" in page and "fire &gt;" in page
    assert re.findall(r'src="(\w+):', page) == ["data"] * 5


@pytest.mark.parametrize("features", [np.array([]), scenes(3), scenes(1).repeat(50, axis=0)])
def test_too_little_footage_is_said(features):
    with pytest.raises(InputError, match="too little to explain"):
        analyse(features, noisy_or)
