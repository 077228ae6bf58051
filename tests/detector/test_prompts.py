import subprocess
import sys

import numpy as np
import pytest

from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.settings import Rules, Settings
from cuewatch_services.detector.prompts import PICTURE_NETWORK, PROMPTS, THRESHOLD, PromptFinder, PromptReader
from cuewatch_services.pipeline.wiring import required_networks
from tests.support.video import scenery

PICTURE = scenery()


class ScriptedFinder:
    """Gives the second prompt these scores in turn, and then the last for ever."""

    def __init__(self, *scores):
        self.scores, self.looks = scores, 0

    def find(self, rgb):
        self.looks += 1
        return np.array([[0.0, self.scores[min(self.looks, len(self.scores)) - 1]]]), np.array([[0.1, 0.2, 0.3, 0.4]])


def watch(finder, seconds, *, moving=True, every_s=0.5):
    reader, cues = PromptReader(["a dog", "a ladder"], finder), {}
    for time_s in np.arange(0, seconds, every_s):
        reader.observe(Regions(Frame("yard", time_s, PICTURE, moving=moving, closes_step=True), Objects()))
        cues[time_s] = reader.cues()[0]
    return cues


def test_a_thing_counts_from_its_second_sight():
    cues = watch(ScriptedFinder(0.6), 2)
    assert [cue.score >= cue.threshold for cue in cues.values()] == [False, False, True, True]
    assert (cues[1.0].detail, cues[1.0].sightings[0].label) == ("a ladder", "a ladder")


def test_scores_that_waver_neither_count_nor_use_up_the_budget():
    finder = ScriptedFinder(*[0.6, 0.01] * 50)
    assert max(cue.score for cue in watch(finder, 60).values()) < THRESHOLD
    assert finder.looks <= 24


@pytest.mark.parametrize(("score", "looks"), [(0.01, 1), (0.6, 2)])
def test_a_motionless_scene_is_looked_at_only_until_it_is_known(score, looks):
    finder = ScriptedFinder(score)
    assert watch(finder, 61, moving=False, every_s=4)[60].score == pytest.approx(score)
    assert finder.looks == looks


def test_nothing_is_loaded_without_prompts():
    assert PICTURE_NETWORK not in required_networks(Settings())
    assert PICTURE_NETWORK in required_networks(Settings(), Rules(watch_for=("a ladder",)))


@pytest.mark.slow
def test_it_finds_what_is_there_and_not_what_is_not(networks, walkers):
    reader = PROMPTS.make(Rules(watch_for=("an elephant", "a van", "ünïcödé " * 20)), networks)
    reader.observe(Regions(Frame("yard", 0.0, walkers[0], closes_step=True, still=True), Objects()))
    (cue,) = reader.cues()
    assert cue.detail == "a van" and cue.score >= cue.threshold
    assert {found.label for found in cue.sightings} == {"a van"}


@pytest.mark.slow
def test_prompts_need_no_torch(networks):
    PromptFinder(["a ladder"], networks)
    script = (
        "import sys; from cuewatch_core.settings import Settings;"
        "from cuewatch_services.pipeline.runtime import open_networks;"
        "from cuewatch_services.detector.prompts import PromptFinder;"
        "PromptFinder(['a ladder'], open_networks(Settings())); print({'torch', 'transformers'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8").stdout == "set()\n"
