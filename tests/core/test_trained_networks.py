"""A network of our own is known by the content of its weights."""

import shutil

import numpy as np
import pytest

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.store import SHIPPED_WEIGHTS, ModelStore, TrainedNetwork
from cuewatch_core.settings import Settings
from cuewatch_core.settings.analysis import ModelSettings
from cuewatch_services.pipeline.wiring import required_networks

FIRE = TrainedNetwork("hazard_head", "fire.npz")


def names(**models):
    return {spec.name for spec in required_networks(Settings(models=ModelSettings(**models)))}


def test_its_name_follows_the_content_of_the_weights_and_not_their_place(tmp_path):
    shutil.copy(SHIPPED_WEIGHTS / "fire.npz", tmp_path)
    assert names(weights_dir=tmp_path) == names()
    shutil.copy(SHIPPED_WEIGHTS / "weapon.npz", tmp_path / "fire.npz")
    assert names(weights_dir=tmp_path) - names() == {FIRE.spec(tmp_path / "fire.npz").name}


def test_one_that_nobody_has_trained_is_not_asked_for():
    untrained = TrainedNetwork("hazard_head", "flood.npz")
    assert [spec.source for spec in ModelStore(ModelSettings()).specs([untrained, FIRE])] == ["fire.npz"]


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["these are not weights", "the file was replaced"])
def test_nothing_is_exported_from_wrong_or_replaced_weights(tmp_path, cause):
    from cuewatch_training.export import export_missing

    np.savez(path := tmp_path / "fire.npz", weights=np.ones(3))
    spec, models = FIRE.spec(path), ModelSettings(cache_dir=tmp_path / "store")
    if "replaced" in cause:
        shutil.copy(SHIPPED_WEIGHTS / "fire.npz", path)
    with pytest.raises(ModelError, match=f"{path}: {cause}"):
        export_missing([spec], models)
    assert not ModelStore(models).has(spec)
