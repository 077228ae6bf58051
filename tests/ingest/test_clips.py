from itertools import pairwise

import av
import numpy as np
import pytest

from cuewatch_services.ingest.clips import write_clip
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.ingest.transcoding import Transcoder
from tests.support.video import scenery, with_block, write_video


@pytest.mark.parametrize(
    ("name", "b_frames", "is_copied"), [("a.mp4", "0", True), ("a.ts", "0", True), ("a.mp4", "2", False)]
)
def test_a_clip_shows_just_its_span_and_is_copied_where_browsers_can_play_that(tmp_path, name, b_frames, is_copied):
    pictures = [with_block(scenery(), 20 + 4 * step) for step in range(60)]
    video = write_video(tmp_path / name, pictures, fps=10, key_every=20, encoder={"bf": b_frames, "b_strategy": "0"})
    with open_video(str(video)) as opened:
        buffer = PacketBuffer()
        whole = [one.decoded.to_ndarray() for one in Decoder(opened, 100.0, live=False).pictures(buffer)]
    # Twice, since the buffer must lose nothing by it.
    for clip in (tmp_path / "first.mp4", tmp_path / "second.mp4"):
        assert write_clip(buffer.between(102.65, 104.45), 102.65, 104.45, 0, clip) == pytest.approx(102.7)
        frames = frames_in(clip)
        assert [frame.time for frame in frames] == pytest.approx(np.arange(18) / 10, abs=0.002)
        error = np.abs(np.array([frame.to_ndarray() for frame in frames], int) - whole[27:45]).mean()
        assert (error == 0, error < 5) == (is_copied, True)


def numbered(number):
    """A picture that says which it is, as a bar code."""
    bars = 40 + 170 * (number >> np.arange(8) & 1)
    return np.broadcast_to(bars.repeat(16)[None, :, None], (64, 128, 3)).astype(np.uint8)


def number_of(frame):
    return int((frame.to_ndarray(format="gray")[32, 8::16] > 128) @ 2 ** np.arange(8))


def frames_in(clip):
    with av.open(clip) as container:
        return list(container.decode(video=0))


each_encoded_kind = pytest.mark.parametrize(
    ("name", "options"),
    [
        ("b-frames.mp4", {"encoder": {"bf": "2", "b_strategy": "0"}}),
        ("open-groups.mkv", {"codec": "libx265", "encoder": {"x265-params": "open-gop=1:bframes=3:log-level=none"}}),
        ("mjpeg.avi", {"codec": "mjpeg", "pixel_format": "yuvj420p"}),
        ("no-timestamps.h264", {"encoder": {"bf": "2", "b_strategy": "0"}}),
    ],
)


@each_encoded_kind
@pytest.mark.parametrize("pace", [1, 1.002], ids=["a file", "a slow camera clock"])
def test_clips_that_share_their_encoding_each_show_every_picture_of_their_span_once(tmp_path, name, options, pace):
    video = write_video(tmp_path / name, map(numbered, range(250)), fps=10, key_every=12, **options)
    with open_video(str(video)) as opened:
        buffer = PacketBuffer()
        times_s = [one.time_s for one in Decoder(opened, 0.0, live=False).pictures(buffer)]
    for group in buffer.onwards(None, 0):
        group.start_s *= pace
    random, transcoder = np.random.default_rng(0), Transcoder()
    for first, length in zip(random.integers(1, 200, 12), random.integers(0, 45, 12), strict=True):
        span = (times_s[first] - 0.05) * pace, (times_s[first + length] + 0.05) * pace
        write_clip(buffer.between(0, 99), *span, 0, tmp_path / "clip.mp4", transcoder)
        frames = frames_in(tmp_path / "clip.mp4")
        assert list(map(number_of, frames)) == list(range(first, first + length + 1))
        assert all(0.05 < later.time - earlier.time < 0.15 for earlier, later in pairwise(frames))


@each_encoded_kind
def test_a_hurried_clip_shows_its_span_at_about_one_picture_a_second(tmp_path, name, options):
    video = write_video(tmp_path / name, map(numbered, range(250)), fps=10, key_every=12, **options)
    with open_video(str(video)) as opened:
        list(Decoder(opened, 0.0, live=False).pictures(buffer := PacketBuffer()))
    first_s = write_clip(buffer.between(3, 22), 3, 22, 0, tmp_path / "clip.mp4", must_hurry=True)
    frames = frames_in(tmp_path / "clip.mp4")
    assert [number_of(frame) / 10 for frame in frames] == pytest.approx(
        [first_s + one.time for one in frames], abs=0.01
    )
    assert 15 <= len(frames) <= 20


@pytest.mark.parametrize("jump_s", [0.4, 12])
def test_a_jump_in_timestamps_that_analysis_ignored_costs_a_clip_no_picture(tmp_path, jump_s):
    times_s = [number / 10 + jump_s * (number >= 45) for number in range(100)]
    video = write_video(tmp_path / "jump.mkv", map(numbered, range(100)), times_s=times_s, key_every=10, codec="mpeg4")
    with open_video(str(video)) as opened:
        list(Decoder(opened, 0.0, live=False).pictures(buffer := PacketBuffer()))
    number = 0
    for group in buffer.onwards(None, 0):
        group.start_s, number = number / 10, number + len(group.packets)
    transcoder, clip = Transcoder(), tmp_path / "clip.mp4"
    for first, last in ((40, 70), (10, 89)):
        span = first / 10 - 0.05, last / 10 + 0.05
        write_clip(buffer.between(*span), *span, 0, clip, transcoder)
        assert list(map(number_of, frames_in(clip))) == list(range(first, last + 1))
