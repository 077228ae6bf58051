"""Writes buffered packets as an H.264 MP4 that any browser plays, whatever the camera sent."""

from collections.abc import Iterator
from itertools import chain, pairwise
from pathlib import Path

import av

from cuewatch_core.muxing import TICK, annex_b_filter, to_av
from cuewatch_core.playable import LONGEST_SIDE
from cuewatch_core.v1.video_pb2 import VideoPacket
from cuewatch_services.ingest.packet_buffer import GroupOfPictures
from cuewatch_services.ingest.transcoding import Transcoder

# Past this rate, encoding again is worth the space that it saves. Past this gap, the timestamps have jumped.
_MOST_COPIED_BITS_A_SECOND, _LONGEST_GAP_S = 3e6, 1.1
_LONE_PICTURE_S = 0.04


def write_clip(
    groups: list[GroupOfPictures],
    start_s: float,
    end_s: float,
    quarter_turns: int,
    path: Path,
    transcoder: Transcoder | None = None,
    *,
    must_hurry: bool = False,
) -> float | None:
    """The time of the clip's first picture, or None if the buffer holds none in that span.

    Clips that overlap should share a `transcoder`.
    """
    if not groups:
        return None
    if not quarter_turns and (times_s := _times_if_playable(groups)):
        packets, size_wh = list(_copied(groups, times_s, end_s)), groups[0].codec.size_wh
    else:
        transcoder = transcoder or Transcoder()
        packets, size_wh = transcoder.between(groups, start_s, end_s, quarter_turns, must_hurry=must_hurry)
    first_s = next((packet.time_s for packet in packets if packet.time_s >= start_s), None)
    if first_s is None:
        return None
    last_step_s = packets[-1].time_s - packets[-2].time_s if len(packets) > 1 else _LONE_PICTURE_S
    with path.open("w+b") as file, av.open(file, "w", format="mp4") as output:
        stream = output.add_mux_stream("h264", width=size_wh[0], height=size_wh[1])
        stream.time_base = TICK
        # What comes before the start gets negative times, which players skip.
        for made in (to_av(packet, first_s) for packet in packets):
            made.duration, made.stream = round(last_step_s / TICK), stream
            output.mux_one(made)
    return first_s


def _times_if_playable(groups: list[GroupOfPictures]) -> list[float] | None:
    """Of each packet, if they are one unbroken stream that browsers play as it is."""
    if not groups[0].packets[0].is_keyframe or any(one.codec is not groups[0].codec for one in groups):
        return None
    codec, packets = groups[0].codec, [packet for group in groups for packet in group.packets]
    is_plain = (codec.name, codec.pixel_format) == ("h264", "yuv420p") and max(codec.size_wh) <= LONGEST_SIDE
    stamps_s = [stamp_s for one in packets if not one.is_corrupt and (stamp_s := codec.seconds(one.pts)) is not None]
    if not is_plain or not codec.extradata or codec.timed_by_dts or len(stamps_s) < max(len(packets), 2):
        return None
    is_steady = all(1e-3 < later - earlier <= _LONGEST_GAP_S for earlier, later in pairwise(stamps_s))
    is_small = 8 * sum(one.size for one in packets) <= _MOST_COPIED_BITS_A_SECOND * (stamps_s[-1] - stamps_s[0])
    return [groups[0].start_s + stamp_s - stamps_s[0] for stamp_s in stamps_s] if is_steady and is_small else None


def _copied(groups: list[GroupOfPictures], times_s: list[float], end_s: float) -> Iterator[VideoPacket]:
    codec = groups[0].codec
    to_annex_b = annex_b_filter(codec.parameters) if codec.parameters else None
    # A camera may have sent its parameter sets only when it connected.
    header = b"" if to_annex_b else codec.extradata or b""
    for kept, time_s in zip(chain.from_iterable(group.packets for group in groups), times_s, strict=True):
        if time_s > end_s:
            return
        data, header = header + bytes(kept), b""
        if to_annex_b:
            data = b"".join(map(bytes, to_annex_b.filter(av.Packet(data))))
        yield VideoPacket(data=data, time_s=time_s, decode_s=time_s, key=kept.is_keyframe)
