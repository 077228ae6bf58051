import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_core.objects import iou
from cuewatch_core.settings.analysis import DetectorSettings
from cuewatch_services.detector.feature_cache import FeatureCache, windows_over
from cuewatch_services.detector.finder import ObjectFinder
from tests.support.video import scenery, with_block, with_noise


@given(st.integers(1, 20), st.integers(1, 30), st.lists(st.tuples(st.floats(0, 0.99), st.floats(0, 0.99)), max_size=9))
def test_windows_hold_every_changed_cell_and_its_neighbours_for_less_than_the_whole(rows, columns, places):
    changed = np.zeros((rows, columns), bool)
    for x, y in places:
        changed[int(y * rows), int(x * columns)] = True
    if (windows := windows_over(changed)) is None:
        assert places
        return
    assert sum((x2 - x1) * (y2 - y1) for x1, y1, x2, y2 in windows) < rows * columns
    assert all(0 <= x1 < x2 <= columns and 0 <= y1 < y2 <= rows for x1, y1, x2, y2 in windows)
    for y, x in np.argwhere(changed):
        left, top, right, bottom = max(x - 1, 0), max(y - 1, 0), min(x + 2, columns), min(y + 2, rows)
        assert any(x1 <= left and y1 <= top and right <= x2 and bottom <= y2 for x1, y1, x2, y2 in windows)


@pytest.mark.parametrize("size_wh", [(640, 416), (630, 360)])
def test_only_what_has_changed_is_computed_again_until_the_whole_is_due(size_wh):
    def cell_means(pictures):
        shapes.append(pictures.shape[1:3])
        rows, columns = (range(0, side, 32) for side in pictures.shape[1:3])
        return [np.array([[[[pictures[0, y : y + 32, x : x + 32].mean()] for x in columns] for y in rows]])]

    cache, shapes, scene = FeatureCache(), [], scenery(size_wh=size_wh)
    cache.features(scene, cell_means)
    visited = with_block(scene, size_wh[0] - 30)
    features = cache.features(visited, cell_means).copy()
    assert np.prod(shapes[-1]) < np.prod(size_wh) / 4
    np.testing.assert_allclose(features, cell_means(visited[None])[0], atol=4)
    shapes.clear()
    for seed in range(16):
        cache.features(with_noise(visited, seed, sigma=3), cell_means)
    assert shapes == [size_wh[::-1]]


def test_the_same_people_are_found_with_the_cache_as_without(networks, walkers):
    finder, cache, overlaps = ObjectFinder(DetectorSettings(), networks), FeatureCache(), []
    for rgb in walkers[:40:8]:
        exact, reused = finder.find(rgb).persons, finder.detect(rgb, cache).objects.persons
        overlaps += iou(exact.xyxy[exact.scores > 0.98], reused.xyxy).max(axis=1).tolist()
    assert len(overlaps) >= 10
    assert min(overlaps) > 0.6
    assert np.mean(overlaps) > 0.85
