import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_training import metrics


@given(st.lists(st.floats(0, 1), min_size=1), st.floats(0, 0.99))
def test_a_threshold_keeps_its_false_positive_rate(scores, rate):
    assert np.mean(np.array(scores) >= metrics.threshold_at(np.array(scores), rate)) <= rate + 1e-12


def test_a_fold_has_no_say_in_its_own_threshold():
    truth, scores, folds = np.array([False, False, True]), np.array([0.1, 0.9, 0.5]), np.array([0, 1, 1])
    assert metrics.held_out_alarms(truth, scores, folds, 0.0).tolist() == [False, True, True]


def test_known_values():
    assert metrics.rate_upper_bound(0, hours=1) == pytest.approx(2.996, abs=1e-3)
    assert metrics.mcnemar_p(np.arange(8) < 7, np.arange(8) == 7) == pytest.approx(0.0703, abs=1e-4)
    assert metrics.calibration_error(np.array([1, 0, 0, 0]), np.full(4, 0.75)) == pytest.approx(0.5)
