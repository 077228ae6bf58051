import json
import re
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from cuewatch_cluster.local.program import Program, free_port
from cuewatch_cluster.local.servers import running
from tests.cluster.deployment import DETECTOR_ONLY
from tests.cluster.support import TOOLS, wait_until

pytestmark = pytest.mark.slow


def test_make_cluster_watches_a_camera_and_leaves_nothing_behind(walkers_video, tmp_path):
    config, port = tmp_path / "cuewatch.yaml", free_port()
    config.write_text(
        json.dumps({"defaults": {"cues": DETECTOR_ONLY}, "cameras": [{"id": "yard", "source": str(walkers_video)}]}),
        encoding="utf-8",
    )
    command = [
        sys.executable,
        "-m",
        "cuewatch_cluster.local",
        config,
        f"--tools={TOOLS}",
        f"--port={port}",
        "--minimal",
    ]
    with running(cluster := Program(command, tmp_path / "cluster.log", "Logs:")):
        shown = dict(re.findall(r"^([\w ]+): +(\S+)$", cluster.output(), re.MULTILINE))
        with httpx.Client(
            base_url=shown["Console"], headers={"Authorization": f"Bearer {shown['Admin key']}"}, timeout=60
        ) as api:
            wait_until(lambda: api.get("/v1/cameras/yard/risk").json()["risk"] is not None, "a risk")
        family = psutil.Process(cluster.process.pid).children(recursive=True)
    assert cluster.process.returncode == 0 and not Path(shown["Logs"]).exists()
    assert len(family) > 10 and not [one for one in family if one.is_running() and one.status() != psutil.STATUS_ZOMBIE]
