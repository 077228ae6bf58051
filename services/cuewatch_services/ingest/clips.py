"""Writes buffered packets as an H.264 MP4 that any browser plays, whatever the camera sent."""

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from itertools import chain, groupby, pairwise
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter

from cuewatch_core.muxing import TICK, annex_b_filter
from cuewatch_core.pictures import fitted_wh
from cuewatch_services.ingest.clock import FrameClock
from cuewatch_services.ingest.decoding import Picture
from cuewatch_services.ingest.packet_buffer import GroupOfPictures

_LONGEST_SIDE = 1280
_MILLISECOND = Fraction(1, 1000)
# Past this rate, encoding again is worth the space that it saves. Past this gap, the timestamps have jumped.
_MOST_COPIED_BITS_A_SECOND, _LONGEST_GAP_S = 3e6, 1.1


def _replay(groups: list[GroupOfPictures]) -> Iterator[Picture]:
    for _, same in groupby(groups, key=lambda group: id(group.codec)):
        connection = list(same)
        # What a camera sent before its first key frame gives no picture, and would date the first one too early.
        if len(connection) > 1 and not connection[0].packets[0].is_keyframe:
            del connection[0]
        codec = connection[0].codec
        decoder, clock = codec.new_decoder(), FrameClock(connection[0].start_s, codec.fps)
        for packet in chain(*(group.packets for group in connection), [None]):
            with suppress(av.FFmpegError):
                for frame in decoder.decode(packet):
                    yield Picture(clock.tick(codec.stamp_s(frame)), clock.interval_s, frame)


def write_clip(
    groups: list[GroupOfPictures], start_s: float, end_s: float, quarter_turns: int, path: Path
) -> float | None:
    """The time of the clip's first picture, or None if the buffer holds none in that span."""
    if not quarter_turns and (times_s := _times_if_playable(groups)):
        return _copy(groups, times_s, start_s, end_s, path)
    return _encode(groups, start_s, end_s, quarter_turns, path)


def _times_if_playable(groups: list[GroupOfPictures]) -> list[float] | None:
    """Of each packet, if they are one unbroken stream that browsers play as it is."""
    if not groups or not groups[0].packets[0].is_keyframe or any(one.codec is not groups[0].codec for one in groups):
        return None
    codec, packets = groups[0].codec, [packet for group in groups for packet in group.packets]
    is_plain = (codec.name, codec.pixel_format) == ("h264", "yuv420p") and max(codec.size_wh) <= _LONGEST_SIDE
    stamps_s = [stamp_s for one in packets if not one.is_corrupt and (stamp_s := codec.seconds(one.pts)) is not None]
    if not is_plain or not codec.extradata or codec.timed_by_dts or len(stamps_s) < max(len(packets), 2):
        return None
    is_steady = all(1e-3 < later - earlier <= _LONGEST_GAP_S for earlier, later in pairwise(stamps_s))
    is_small = 8 * sum(one.size for one in packets) <= _MOST_COPIED_BITS_A_SECOND * (stamps_s[-1] - stamps_s[0])
    return [groups[0].start_s + stamp_s - stamps_s[0] for stamp_s in stamps_s] if is_steady and is_small else None


def _copy(
    groups: list[GroupOfPictures], times_s: list[float], start_s: float, end_s: float, path: Path
) -> float | None:
    """What comes before the start gets negative times, which players skip."""
    codec, first_s = groups[0].codec, next((time_s for time_s in times_s if start_s <= time_s <= end_s), None)
    if first_s is None:
        return None
    to_annex_b = annex_b_filter(codec.parameters) if codec.parameters else None
    # A camera may have sent its parameter sets only when it connected.
    header = b"" if to_annex_b else codec.extradata or b""
    with path.open("w+b") as file, av.open(file, "w", format="mp4") as output:
        stream = output.add_mux_stream(codec.name, width=codec.size_wh[0], height=codec.size_wh[1])
        stream.time_base = TICK
        for kept, time_s in zip(chain.from_iterable(group.packets for group in groups), times_s, strict=True):
            if time_s > end_s:
                break
            # Muxing empties a packet, and the buffer's are shared.
            packet, header = av.Packet(header + bytes(kept)), b""
            packet.is_keyframe = kept.is_keyframe
            (packet,) = to_annex_b.filter(packet) if to_annex_b else [packet]
            packet.pts = packet.dts = round((time_s - first_s) / TICK)
            packet.time_base, packet.duration, packet.stream = TICK, round((times_s[1] - times_s[0]) / TICK), stream
            output.mux_one(packet)
    return first_s


def _encode(
    groups: list[GroupOfPictures], start_s: float, end_s: float, quarter_turns: int, path: Path
) -> float | None:
    pictures = (picture for picture in _replay(groups) if start_s <= picture.time_s <= end_s)
    first = next(pictures, None)
    if first is None:
        return None
    # 4:2:0 needs even sides.
    width, height = (
        max(2, side & ~1) for side in fitted_wh((first.decoded.width, first.decoded.height), _LONGEST_SIDE)
    )
    with path.open("w+b") as file, av.open(file, "w", format="mp4") as output:
        stream = output.add_stream("libx264", options={"preset": "superfast", "crf": "25", "threads": "1"})
        assert isinstance(stream, av.VideoStream)
        context = stream.codec_context
        context.width, context.height, context.pix_fmt = width, height, "yuv420p"
        stream.time_base = context.time_base = _MILLISECOND
        if quarter_turns:
            stream.set_display_rotation(90 * quarter_turns)
        reformatter, last_pts = VideoReformatter(), -1
        for picture in chain([first], pictures):
            frame = reformatter.reformat(picture.decoded, width, height, "yuv420p", dst_color_range="MPEG", threads=1)
            last_pts = max(last_pts + 1, round((picture.time_s - first.time_s) * 1000))
            frame.pts, frame.time_base, frame.pict_type = last_pts, _MILLISECOND, av.video.frame.PictureType.NONE
            output.mux(stream.encode(frame))
        output.mux(stream.encode())
    return first.time_s
