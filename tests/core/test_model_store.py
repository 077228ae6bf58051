import locale
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.local import LocalNetworks, OpenVinoNetwork
from cuewatch_core.networks.store import ModelStore, NetworkSpec
from cuewatch_core.settings import Settings
from cuewatch_core.settings.analysis import ModelSettings
from cuewatch_services.pipeline.wiring import required_networks
from cuewatch_services.pose_fusion.faces import FACE_NETWORK

SPEC = NetworkSpec("any", "publisher/model")
KILLED_EXPORT = """
import os, sys
from cuewatch_core.networks.store import ModelStore, NetworkSpec
from cuewatch_core.settings.analysis import ModelSettings

def export(folder):
    (folder / "half.bin").write_text("half")
    os._exit(9)

ModelStore(ModelSettings(cache_dir=sys.argv[1])).add(NetworkSpec("any", "publisher/model"), export)
"""


def test_a_killed_export_leaves_no_model_and_the_next_one_starts_clean(tmp_path):
    assert subprocess.run([sys.executable, "-c", KILLED_EXPORT, tmp_path], check=False).returncode == 9
    store = ModelStore(ModelSettings(cache_dir=tmp_path))
    assert not store.has(SPEC)
    store.add(SPEC, lambda folder: {})
    assert [path.name for path in store.folder(SPEC).iterdir()] == ["metadata.json"]


def test_a_damaged_model_says_how_to_mend_it(tmp_path):
    settings = ModelSettings(cache_dir=tmp_path)
    networks = LocalNetworks(settings, lambda spec: ModelStore(settings).add(spec, lambda folder: {}))
    with pytest.raises(ModelError, match="delete the folder"):
        networks.load(SPEC)


def test_the_users_weights_replace_the_shipped_ones(tmp_path):
    store = ModelStore(ModelSettings(weights_dir=tmp_path))
    assert store.weights("violence.npz").parent != tmp_path
    (tmp_path / "violence.npz").touch()
    assert store.weights("violence.npz").parent == tmp_path


@pytest.mark.slow
def test_loading_networks_at_once_leaves_the_locale_alone(networks):
    specs = [spec for spec in required_networks(Settings()) if spec.exporter == "mediapipe_model"] * 3
    folders = [ModelStore(ModelSettings()).folder(spec) for spec in specs if networks.load(spec)]
    before = locale.setlocale(locale.LC_ALL)
    with ThreadPoolExecutor(len(folders)) as pool:
        list(pool.map(lambda folder: OpenVinoNetwork(folder, ModelSettings()), folders))
    assert locale.setlocale(locale.LC_ALL) == before


FIRST_CALLS_AT_ONCE = """
import sys, threading
import numpy as np
from cuewatch_core.networks.local import OpenVinoNetwork
from cuewatch_core.settings.analysis import ModelSettings
from pathlib import Path

network, together = OpenVinoNetwork(Path(sys.argv[1]), ModelSettings(), streams=2), threading.Barrier(2)
sys.setswitchinterval(1e-6)

def call():
    picture = np.zeros((1, 192, 192, 3), np.uint8)
    together.wait()
    network(picture)

threading.Thread(target=call).start()
call()
"""


@pytest.mark.slow
def test_the_first_inferences_of_two_threads_do_not_deadlock(networks):
    networks.load(FACE_NETWORK)
    for _ in range(8):
        command = [sys.executable, "-c", FIRST_CALLS_AT_ONCE, ModelStore(ModelSettings()).folder(FACE_NETWORK)]
        assert subprocess.run(command, timeout=60, check=False).returncode == 0
