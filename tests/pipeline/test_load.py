"""Too little CPU."""

import shutil
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from cuewatch_core.cues import MEDIUM_RISK
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.pipeline.backlog import MAX_DELAY_S
from cuewatch_services.pipeline.live import LivePipeline
from tests.support.rtsp import wait_until
from tests.support.settings import zone_settings

pytestmark = pytest.mark.slow
UNDER_A_QUOTA = 'mount -t tmpfs none /sys/fs/cgroup && echo 100000 100000 > /sys/fs/cgroup/cpu.max && exec "$@"'
COUNT_THREADS = """
import openvino, threading
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_core.cores import analysis_workers
from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.live import LivePipeline

compile_model = openvino.Core.compile_model
def compile_and_tell(*arguments):
    model = compile_model(*arguments)
    print(model.get_property("INFERENCE_NUM_THREADS"))
    return model
openvino.Core.compile_model = compile_and_tell

LivePipeline(Settings(), open_networks(Settings(), analysis_workers()), None, print)
print(sum(thread.name == "analysis" for thread in threading.enumerate()))
"""


class Slowed:
    def __init__(self, network):
        self._network, self.metadata = network, network.metadata

    def __call__(self, *inputs):
        time.sleep(1.5)
        return self._network(*inputs)


def test_slow_inference_drops_old_frames_counts_them_and_serves_every_camera(rtsp_server, walkers_video, networks):
    def load(spec):
        """Our own small ones never take long, and a detection is slowed once, however many windows it has."""
        is_quick = spec.weights_path or ("half", "trunk") in spec.options
        return networks.load(spec) if is_quick else Slowed(networks.load(spec))

    slowed = SimpleNamespace(load=load, weights=networks.weights)
    settings, names, ages_s = zone_settings(), [f"camera-{number}" for number in range(5)], {}
    newest = {}

    def hear(risk):
        newest[risk.camera_id] = risk
        if risk.status != CAMERA_STATUS_OFFLINE:
            ages_s.setdefault(risk.camera_id, []).append(time.time() - risk.time_s)

    with (
        rtsp_server.camera("crowded", walkers_video) as url,
        closing(LivePipeline(settings, slowed, None, hear, hears=(Risk,))) as live,
    ):
        for name in names:
            live.watch(name, url, settings.defaults, "site")
        wait_until(lambda: min(live.dropped_frames().values()) >= 50, "drops on every camera", timeout_s=120)
        wait_until(
            lambda: all("overloaded" in newest.get(name, Risk()).faults for name in names), "every camera to say so"
        )
        assert not any(risk.HasField("risk") and risk.risk < MEDIUM_RISK for risk in newest.values())
        heard = {name: ages[-1] for name, ages in ages_s.items()}
    assert sorted(heard) == names
    # With nothing dropped, the last risks would be older than the 50 pictures that each camera lost.
    assert max(heard.values()) < MAX_DELAY_S + 4


def test_threads_follow_a_containers_quota():
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*unshare, "true"], check=False).returncode:
        pytest.skip("this system does not let a process have mounts of its own")
    command = [*unshare, "sh", "-c", UNDER_A_QUOTA, "sh", sys.executable, "-c", COUNT_THREADS]
    # The detector's two halves, and the workers.
    assert subprocess.check_output(command, encoding="utf-8").split() == ["1", "1", "1"]
