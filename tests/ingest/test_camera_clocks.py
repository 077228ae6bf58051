"""Sources whose rate is not what they state."""

import time

import pytest

from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.media_file import open_media_file
from tests.support.rtsp import wait_until
from tests.support.video import scenery, with_block, write_video

PICTURES = [with_block(scenery(), 10 + 8 * step) for step in range(30)]


@pytest.mark.parametrize(("name", "codec"), [("raw.h264", "libx264"), ("raw.hevc", "libx265")])
def test_a_file_without_timestamps_is_timed_by_its_codec(tmp_path, name, codec):
    with open_media_file(str(write_video(tmp_path / name, PICTURES, fps=5, codec=codec))) as recording:
        *_, last = recording.frames("camera", IngestSettings())
    assert last.time_s == pytest.approx(6.0)


@pytest.mark.slow
def test_a_camera_whose_timestamps_run_slow_does_not_fall_behind_for_ever(rtsp_server, tmp_path):
    """At night a cheap camera sends fewer pictures, and still stamps them at its nominal rate."""
    video, frames = write_video(tmp_path / "night.mp4", PICTURES), []
    with rtsp_server.camera("night", video, lambda time_s: -0.8 * time_s) as url:
        feed = Feed("night", url, IngestSettings(), frames.append)
        feed.start()
        try:
            first_s = wait_until(lambda: frames, "a picture")[0].time_s
            wait_until(lambda: frames[-1].time_s > max(first_s + 6, time.time() - 5), "time to catch up", timeout_s=40)
        finally:
            feed.stop()
