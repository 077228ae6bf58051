"""What a live camera says when it is not fully watched."""

import time
from contextlib import contextmanager

import av
import pytest

from cuewatch_core.faults import NOT_RECORDING, OVERLOADED
from cuewatch_core.settings import Rules
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_services.ingest import feed as feed_module
from cuewatch_services.ingest.clips import write_clip
from cuewatch_services.ingest.feed import Feed
from cuewatch_services.ingest.gate import MotionGate
from cuewatch_services.ingest.lag import Lag
from cuewatch_services.ingest.packet_buffer import Codec, PacketBuffer
from tests.support.rtsp import wait_until
from tests.support.video import read_pictures, scenery, with_block, write_video

PICTURES = [with_block(scenery(), 10 + 8 * step) for step in range(30)]


@pytest.fixture
def video(tmp_path):
    return str(write_video(tmp_path / "sub.mp4", PICTURES, key_every=3))


@contextmanager
def running(source, **options):
    frames = []
    feed = Feed("yard", source, IngestSettings(), frames.append, **options)
    feed.start()
    try:
        yield feed, frames
    finally:
        feed.stop()
        feed.join(5)


def test_a_dead_main_stream_is_a_fault_until_it_returns_and_the_sub_stream_gives_the_clip(tmp_path, video):
    main = tmp_path / "main.mp4"
    with running(str(main), analysis_source=video, rules=Rules(rotate=90)) as (feed, frames):
        wait_until(lambda: len(frames) > 15, "frames")
        assert (frames[-1].faults, frames[-1].source_wh) == ({NOT_RECORDING.name}, (240, 320))
        span = frames[0].time_s, frames[-1].time_s
        write_clip(feed.buffer.between(*span), *span, feed.buffer.quarter_turns, tmp_path / "clip.mp4")
        assert (len(read_pictures(tmp_path / "clip.mp4")) >= 15, feed.buffer.quarter_turns) == (True, 3)
        write_video(tmp_path / "new.mp4", PICTURES).rename(main)
        wait_until(lambda: not frames[-1].faults, "the fault's end")


def test_a_silent_main_stream_is_a_fault(tmp_path, video, monkeypatch):
    monkeypatch.setattr(feed_module, "OFFLINE_AFTER_S", 0.5)
    main = write_video(tmp_path / "main.mkv", PICTURES[:3], times_s=[0, 0.1, 4])
    with running(str(main), analysis_source=video) as (feed, frames):
        wait_until(lambda: frames and frames[-1].faults == {NOT_RECORDING.name}, "the fault", timeout_s=10)
        assert feed.failure is None


@pytest.mark.parametrize(
    ("connections_s", "expected"),
    [
        ([(0, 40)], "main"),
        ([(0, 15)], "sub"),
        ([(25, 40)], "sub"),
        ([(0, 15), (22, 40)], "sub"),
        ([(0, 5), (8, 40)], "main"),
    ],
)
def test_a_clip_is_cut_from_the_main_stream_unless_that_has_a_gap_in_it(connections_s, expected):
    def record(buffer, name, start_s, end_s):
        codec = Codec(name, None, (8, 8), None, None, 1.0, timed_by_dts=False)
        for time_s in range(start_s, end_s):
            packet = av.Packet(b"picture")
            packet.is_keyframe = time_s == start_s or time_s % 4 == 0
            buffer.record(packet, codec, time_s)

    record(spare := PacketBuffer(), "sub", 0, 40)
    buffer = PacketBuffer(spare)
    for span in connections_s:
        record(buffer, "main", *span)
    assert {run.codec.name for run in buffer.between(10, 30)} == {expected}


def test_pictures_that_the_decoder_drops_are_a_fault(video, monkeypatch):
    monkeypatch.setattr(Lag, "must_skip", lambda self, stamp_s, now_s: stamp_s > 0.2)
    with running(video) as (feed, frames):
        wait_until(lambda: frames and frames[-1].faults == {OVERLOADED.name}, "the fault")
    assert (frames[0].faults, feed.dropped > 0) == (set(), True)


def test_a_camera_outlives_any_exception_and_says_why_meanwhile(video, monkeypatch):
    def fail(*_):
        raise SystemError("unforeseen")

    with running(video) as (feed, frames):
        wait_until(lambda: frames, "frames")
        with monkeypatch.context() as patch:
            patch.setattr(MotionGate, "has_moved", fail)
            assert "SystemError" in wait_until(lambda: feed.failure, "the cause")
        mended_s = time.time()
        wait_until(lambda: frames[-1].time_s > mended_s and feed.failure is None, "frames again")
