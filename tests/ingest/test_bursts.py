from itertools import islice
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuewatch_services.ingest import bursts
from cuewatch_services.ingest.opening import open_video
from tests.support.video import scenery, with_block, write_video

FPS = 25


def read(read_s, clock_speed=1.0, *, can_wait=True):
    """How late each packet is had, and how many pauses there were, in simulated time."""
    now_s, pauses_s = 0.0, []

    def sleep(seconds):
        nonlocal now_s
        now_s += seconds
        pauses_s.append(seconds)

    def packets():
        nonlocal now_s
        for number in range(60 * FPS):
            now_s = max(now_s + read_s, number / FPS)
            yield SimpleNamespace(dts=clock_speed * number / FPS)

    video = SimpleNamespace(packets=packets(), codec=SimpleNamespace(seconds=float))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bursts, "time", SimpleNamespace(monotonic=lambda: now_s, sleep=sleep))
        late_s = [now_s - number / FPS for number, _ in enumerate(bursts.in_bursts(video, lambda: can_wait))]
    return late_s, len(pauses_s)


@given(read_s=st.floats(0, 0.035), clock_speed=st.floats(0.999, 1.001))
def test_pauses_never_add_up_however_slow_each_read_is(read_s, clock_speed):
    late_s, pauses = read(read_s, clock_speed)
    assert max(late_s) < 0.6
    assert pauses > 20


def test_a_stream_that_is_needed_at_once_is_not_paused():
    assert read(0.0, can_wait=False) == ([0.0] * 60 * FPS, 0)


@pytest.mark.slow
def test_a_real_camera_loses_no_packet_in_the_pauses(rtsp_server, tmp_path):
    pictures = [with_block(scenery(), 10 + 2 * step) for step in range(100)]
    video = write_video(tmp_path / "walk.mp4", pictures, fps=FPS, key_every=10, encoder={"bf": "0"})
    with rtsp_server.camera("bursts", video) as url, open_video(url) as opened:
        stamps_s = [opened.codec.seconds(one.pts) for one in islice(bursts.in_bursts(opened, lambda: True), 5, 60)]
    assert opened.is_over_tcp
    assert [round((stamp_s - stamps_s[0]) * FPS) for stamp_s in stamps_s] == list(range(55))
