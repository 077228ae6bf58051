import av
import numpy as np
import pytest

from cuewatch_services.ingest.clips import write_clip
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.packet_buffer import PacketBuffer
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
        with av.open(clip) as container:
            frames = list(container.decode(video=0))
        assert [frame.time for frame in frames] == pytest.approx(np.arange(18) / 10, abs=0.002)
        error = np.abs(np.array([frame.to_ndarray() for frame in frames], int) - whole[27:45]).mean()
        assert (error == 0, error < 5) == (is_copied, True)
