import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings as hypothesis_settings

from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.runtime import open_networks
from tests.support.rtsp import RtspServer
from tests.support.video import read_pictures, scenery, with_noise, write_video

hypothesis_settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis_settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    if "CUEWATCH_DATA" not in os.environ:
        pytest.skip("CUEWATCH_DATA is not set, so there is no labelled footage")
    return Path(os.environ["CUEWATCH_DATA"]).resolve()


@pytest.fixture(scope="session")
def networks():
    return open_networks(Settings())


@pytest.fixture(scope="session")
def walkers(data):
    """Four seconds of people walking, as RGB pictures at 10 a second."""
    return read_pictures(data / "tracking/PETS09-S2L1.mp4", count=40)


@pytest.fixture(scope="session")
def walkers_video(walkers, tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("footage") / "walkers.mp4", walkers)


@pytest.fixture(scope="session")
def rtsp_server(tmp_path_factory):
    with RtspServer(tmp_path_factory.mktemp("rtsp")) as server:
        yield server


@pytest.fixture(scope="session")
def example_cue(tmp_path_factory):
    """The variables under which a process has the example's package installed."""
    folder, source = tmp_path_factory.mktemp("packages"), Path(__file__).parents[1] / "examples/darkness_cue"
    subprocess.run([sys.executable, "-m", "pip", "install", "--quiet", "--target", folder, source], check=True)
    return {"PYTHONPATH": os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))}


@pytest.fixture(scope="session")
def blackout_video(tmp_path_factory):
    """The lights go out after two seconds of six."""
    pictures = [with_noise(scenery() // (1 if number < 20 else 5), number, sigma=2) for number in range(60)]
    return write_video(tmp_path_factory.mktemp("footage") / "blackout.mp4", pictures)


@pytest.fixture(scope="module")
def one_thread():
    """Tiny networks gain nothing from threads, which stall each other on a busy machine."""
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)
