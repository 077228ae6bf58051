"""`cuewatch serve` with eight cameras, started again and again. `CUEWATCH_TEST_STARTS` says how often."""

import os
from datetime import UTC, datetime

import pytest

from tests.gateway.process import Serve
from tests.support.rtsp import wait_until
from tests.support.video import scenery, with_noise, write_video

pytestmark = pytest.mark.slow
CAMERAS = [f"camera-{number}" for number in range(8)]


def test_every_camera_is_watched_at_every_start(tmp_path):
    quiet = write_video(tmp_path / "quiet.mp4", [with_noise(scenery(), seed, sigma=2) for seed in range(40)], fps=8)
    serve = Serve(tmp_path, {"cameras": [{"id": id, "source": str(quiet)} for id in CAMERAS]})

    def watched(since):
        risks = [camera["risk"] for camera in serve.items("/v1/cameras")]
        sound = [risk for risk in risks if (risk["status"], risk["level"]) == ("online", "low")]
        fresh = [risk for risk in sound if datetime.fromisoformat(risk["time"]) > since]
        return [risk["camera_id"] for risk in fresh if all(cue["state"] != "missing" for cue in risk["cues"])]

    for start in range(1, int(os.environ.get("CUEWATCH_TEST_STARTS", "1")) + 1):
        began = datetime.now(UTC)
        with serve:
            wait_until(lambda since=began: watched(since) == CAMERAS, f"every camera at start {start}", 240)
            print(f"start {start}: all watched after {(datetime.now(UTC) - began).total_seconds():.0f} s")
        log = serve.log.read_text(encoding="utf-8")
        assert (serve.process.returncode, "Traceback" in log) == (0, False), log
