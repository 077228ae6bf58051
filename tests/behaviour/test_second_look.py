import numpy as np
import pytest

import cuewatch
from cuewatch_core.linear import LinearHead
from cuewatch_services.behaviour.features import Description
from cuewatch_services.behaviour.violence_model import ViolenceJudge, ViolenceModel

AS_GIVEN = LinearHead(np.ones(1), 0.0)


def judged(movements, opinion):
    """The seconds at which it looked, and each second's highest logit."""
    judge, looked, highest = ViolenceJudge(ViolenceModel(AS_GIVEN, AS_GIVEN)), [], []
    for second, movement in enumerate(movements):
        window = Description(second, np.zeros((2, 4)), np.array([[movement - 1], [movement]]))

        def look(row, second=second):
            assert row == 1
            looked.append(second)
            return np.array([opinion(second)])

        highest.append(judge.logits(window, look).max())
    return looked, highest


def test_calm_movement_costs_no_look():
    assert judged([-3.0] * 30, lambda second: 5.0)[0] == []


def test_a_harmless_crowd_is_looked_at_seldom_and_never_scores_high():
    looked, highest = judged([1.0] * 60, lambda second: -4.0)
    assert 3 <= len(looked) <= 5
    assert max(highest) < 0


def test_a_fight_that_is_livelier_than_the_crowd_is_looked_at_at_once_and_then_every_second():
    looked, highest = judged([0.0] * 3 + [1.5] * 4, lambda second: 2.0 if second >= 3 else -4.0)
    assert looked == [0, 3, 4, 5, 6]
    assert min(highest[3:]) == 3.5


@pytest.mark.slow
def test_a_crowd_at_a_revolving_door_is_no_fight(data):
    """The shipped weights learned from it, so this guards the path, and measures nothing."""
    assert cuewatch.scan(data / "video/everyday/revolving_door.mp4").incidents == []
