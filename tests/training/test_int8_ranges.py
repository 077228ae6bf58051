import numpy as np
import pytest

from cuewatch_core.errors import InputError
from cuewatch_core.networks.int8 import RANGES_FILE
from cuewatch_core.settings import Settings
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.recipes import Job, run

pytestmark = pytest.mark.slow


def measure(data, groups, folder, networks):
    examples = list({example.group: example for example in load_examples(data, "video")}.values())[:groups]
    manifest = folder / "manifest.csv"
    manifest.write_text("path,label,group\n" + "".join(f"{one.path},{one.label},{one.group}\n" for one in examples))
    run("int8", "evaluate", Job(manifest, folder / "out", Settings(), networks, folder, seed=0))
    return np.load(folder / "out" / RANGES_FILE)


def test_both_backbones_get_ranges_around_their_means(data, tmp_path, networks):
    ranges = measure(data, 16, tmp_path, networks)
    assert {name.partition("/")[0] for name in ranges} == {"facebook", "google"}
    for lows, highs, means in ranges.values():
        assert ((lows <= means) & (means <= highs)).all()
        assert (lows < highs).mean() > 0.9


def test_too_few_groups_are_refused(data, tmp_path, networks):
    with pytest.raises(InputError, match="from 16 groups, and this has 3"):
        measure(data, 3, tmp_path, networks)
