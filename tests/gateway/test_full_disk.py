"""`cuewatch serve` with its evidence on a disk that is really full."""

import subprocess

import pytest

from tests.alerts.receivers import http_server
from tests.gateway.process import Serve
from tests.support.rtsp import wait_until
from tests.support.settings import zone_rules

_OWN_MOUNTS = ["unshare", "--map-root-user", "--mount"]


def on_a_tiny_disk(folder):
    """The start of a command, for which alone the folder holds 4 kB."""
    return [*_OWN_MOUNTS, "sh", "-c", 'mount -t tmpfs -o size=4k tmpfs "$0" && exec "$@"', folder]


@pytest.mark.slow
def test_incidents_and_alerts_go_on_and_it_is_reported(tmp_path, walkers_video):
    evidence = tmp_path / "data/evidence"
    evidence.mkdir(parents=True)
    if subprocess.run([*on_a_tiny_disk(evidence), "true"], check=False).returncode:
        pytest.skip("this system does not let a process mount a disk of its own")
    with http_server() as receiver:
        cameras, alerts = (
            [{"id": "yard", "source": str(walkers_video)}],
            {"targets": {"hook": receiver.target()}, "offline_after_s": 1},
        )
        serve = Serve(tmp_path, {"defaults": zone_rules(), "cameras": cameras, "alerts": alerts})
        serve.command[:0] = on_a_tiny_disk(evidence)
        with serve:
            (alert,) = wait_until(lambda: [one for one in receiver.alerts() if one["incident"]], "an alert")
            path = f"/v1/incidents/{alert['incident']['id']}"
            wait_until(lambda: serve.client.get(path).json()["picture"] == "missing", "the picture to be given up")
            wait_until(lambda: serve.client.get("/v1/storage").json()["full"], "the disk to be reported full")
            assert "cuewatch_evidence_full 1.0" in serve.client.get("/metrics").text
            wait_until(lambda: "Evidence cannot be stored" in receiver.titles(), "the disk's own alert")
            assert serve.client.get("/readyz").status_code == 503
    log = serve.log.read_text(encoding="utf-8")
    assert (serve.process.returncode, "No space left" in log, "Traceback" in log) == (0, True, False), log
