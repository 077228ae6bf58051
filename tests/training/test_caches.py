import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from cuewatch_core.linear import LinearHead
from cuewatch_core.networks.store import ModelStore, NetworkSpec
from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_services.pipeline.wiring import required_networks
from cuewatch_training import out_of_fold
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.fingerprints import data_fingerprint
from cuewatch_training.network_cache import RememberingNetworks
from cuewatch_training.recipes import Job


@pytest.fixture
def example(tmp_path):
    (tmp_path / "a.mp4").write_text("first")
    return Example(tmp_path / "a.mp4", "fall", "yard", "own")


def test_held_out_scores_outlive_nothing_that_they_depend_on(example, tmp_path, networks, monkeypatch):
    settings = Settings(models={"weights_dir": tmp_path})
    job = Job(tmp_path, tmp_path, settings, open_networks(settings), tmp_path, seed=0)
    LinearHead(np.ones(1), 0.0, 0.4).save(tmp_path / "fall.npz")
    (tmp_path / "fall_look.npz").write_text("a judge")
    out_of_fold.save(job, "fall", {example: [(0.0, 0.9)]}, [0.4] * 5, {example: [(0.0, 0.7)]})
    held_out = out_of_fold.load_all(job, [example])["fall"]
    assert (held_out.series, held_out.unchecked) == ({example: [(0.0, 0.9)]}, {example: [(0.0, 0.7)]})
    (tmp_path / "fall_look.npz").write_text("another judge")
    assert not out_of_fold.load_all(job, [example])
    (tmp_path / "fall_look.npz").write_text("a judge")

    others = [Settings(ingest={"longest_side": 512}), Settings(detector={"interval_s": 2})]
    for changed in (replace(job, seed=1), replace(job, networks=networks), *(replace(job, settings=s) for s in others)):
        assert not out_of_fold.load_all(changed, [example])
    assert not out_of_fold.load_all(job, [replace(example, group="gate")])
    with monkeypatch.context() as patch:
        patch.setattr("cuewatch_training.recipes.code_digest", lambda *patterns: "edited")
        assert not out_of_fold.load_all(job, [example])
    LinearHead(np.ones(1), 0.0, 0.5).save(tmp_path / "fall.npz")
    assert not out_of_fold.load_all(job, [example])
    LinearHead(np.ones(1), 0.0, 0.4).save(tmp_path / "fall.npz")
    assert out_of_fold.load_all(job, [example])
    before = example.path.stat()
    example.path.write_text("other")
    os.utime(example.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert not out_of_fold.load_all(job, [example])


def test_answers_are_remembered_until_the_network_is_exported_differently(tmp_path):
    settings, spec, calls = Settings(models={"cache_dir": tmp_path}), NetworkSpec("any", "unpinned"), []
    (model := ModelStore(settings.models).folder(spec) / "model").parent.mkdir()

    class Scaling:
        def load(self, spec):
            return lambda values: calls.append(1) or [values * int(model.read_text())]

    def answer():
        return RememberingNetworks(Scaling(), settings, tmp_path / "answers").load(spec)(np.ones(1))[0].item()

    model.write_text("2")
    assert (answer(), answer(), len(calls)) == (2, 2, 1)
    model.write_text("30")
    assert answer() == 30


def test_the_data_fingerprint_follows_content_and_labels_not_places(example, tmp_path):
    moved = replace(example, path=shutil.copy(example.path, tmp_path / "b.mp4"))
    assert data_fingerprint([moved]) == data_fingerprint([example]) != data_fingerprint([replace(moved, label="fire")])


def test_threads_that_share_remembered_answers_each_get_their_own(tmp_path):
    doubling = SimpleNamespace(load=lambda spec: lambda values: [2 * values])
    settings = Settings()
    network = RememberingNetworks(doubling, settings, tmp_path / "answers.db").load(required_networks(settings)[0])
    numbers = np.random.default_rng(0).integers(0, 300, 3000).tolist()
    with ThreadPoolExecutor(8) as threads:
        answers = list(threads.map(lambda number: network(np.array([number]))[0].item(), numbers))
    assert answers == [2 * number for number in numbers]
