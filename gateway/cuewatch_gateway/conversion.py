"""Converts video to upright H.264, for a browser that cannot play it as it is, or to blur heads."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import groupby

import av

from cuewatch_core.heads import FindPersons
from cuewatch_core.muxing import TICK, new_decoder, to_av
from cuewatch_core.playable import PlayableFrames
from cuewatch_core.v1.video_pb2 import PacketBatch, VideoFormat
from cuewatch_gateway.blur import blurred_frames

_KEY_EVERY = 50


def is_playable(format: VideoFormat, hevc: bool) -> bool:
    is_known = format.codec == "h264" or (hevc and format.codec == "hevc")
    return is_known and format.pixel_format in ("yuv420p", "yuvj420p") and not format.quarter_turns


def _decoded(batches: Iterable[PacketBatch], since_s: float) -> Iterator[av.VideoFrame]:
    """A damaged packet costs its picture."""
    playable = PlayableFrames()
    for format, alike in groupby((batch for batch in batches if batch.packets), key=lambda batch: batch.format):
        for frame in _frames(new_decoder(format), alike):
            if frame.pts is not None and frame.pts * TICK >= since_s:
                scaled = playable.of(frame, format.quarter_turns)
                scaled.pts, scaled.time_base = frame.pts, TICK
                yield scaled


def _frames(decoder: av.VideoCodecContext, batches: Iterable[PacketBatch]) -> Iterator[av.VideoFrame]:
    for batch in batches:
        for packet in batch.packets:
            with suppress(av.FFmpegError):
                yield from decoder.decode(to_av(packet))
    with suppress(av.FFmpegError):
        yield from decoder.decode(None)


def converted(
    batches: Iterable[PacketBatch], find_persons: FindPersons | None, since_s: float = 0.0
) -> Iterator[PacketBatch]:
    """A batch for each picture from `since_s` on, as soon as it can be had."""
    frames, last_pts = _decoded(batches, since_s), -math.inf
    encoder = av.CodecContext.create("libx264", "w")
    assert isinstance(encoder, av.VideoCodecContext)
    # This tuning holds no picture back, so there is nothing to flush.
    encoder.options = {"preset": "superfast", "tune": "zerolatency", "crf": "25"}
    # It only guides the quality. The pictures keep their own times.
    encoder.framerate = Fraction(15)
    encoder.pix_fmt, encoder.time_base, encoder.gop_size, encoder.thread_count = "yuv420p", TICK, _KEY_EVERY, 1
    for frame in blurred_frames(frames, find_persons) if find_persons else frames:
        if frame.pts is None or frame.pts <= last_pts:
            continue
        if not encoder.is_open:
            encoder.width, encoder.height = frame.width, frame.height
        last_pts, frame.pict_type = frame.pts, av.video.frame.PictureType.NONE
        batch = PacketBatch(format=VideoFormat(codec="h264", width=encoder.width, height=encoder.height))
        for packet in encoder.encode(frame):
            time_s = float((packet.pts or 0) * TICK)
            batch.packets.add(data=bytes(packet), time_s=time_s, decode_s=time_s, key=packet.is_keyframe)
        yield batch
