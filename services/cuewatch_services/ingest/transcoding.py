"""Encodes a camera's buffered video as H.264 for browsers, each picture once, however many clips show it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from itertools import chain, groupby, takewhile, zip_longest

import av
from av.video.frame import PictureType

from cuewatch_core.playable import PlayableFrames
from cuewatch_core.v1.video_pb2 import VideoPacket
from cuewatch_services.ingest.clock import FrameClock
from cuewatch_services.ingest.decoding import Picture
from cuewatch_services.ingest.packet_buffer import KEPT_S, GroupOfPictures

# Without B-frames, a clip can end at any picture. It begins with the key frame before its start.
_OPTIONS = {"preset": "superfast", "crf": "26", "threads": "1", "bf": "0", "g": "1000"}
_KEY_EVERY_S = 5.0
_MILLISECOND = Fraction(1, 1000)


class Transcoder:
    """For one camera and one thread. It keeps one unbroken stretch, and adds to either end."""

    def __init__(self) -> None:
        self._playable = PlayableFrames()
        self._source: tuple[str, tuple[int, int], int] | None = None
        self._kept: list[VideoPacket] = []
        self.thinned_until_s = -math.inf
        """A clip that starts earlier may lack pictures."""

    def between(
        self, groups: list[GroupOfPictures], start_s: float, end_s: float, quarter_turns: int, *, must_hurry: bool
    ) -> tuple[list[VideoPacket], tuple[int, int]]:
        """Upright, from the key frame before `start_s`, and their size. In a hurry, only key frames are added."""
        # The sub-stream can stand in for the main one.
        source, kept = (groups[0].codec.name, groups[0].codec.size_wh, quarter_turns), self._kept
        if source != self._source or not kept or end_s < kept[0].time_s or start_s > kept[-1].time_s:
            self._source, self._playable, kept = source, PlayableFrames(), []
        self._kept = []
        first_s, last_s = (kept[0].time_s, kept[-1].time_s) if kept else (math.inf, math.inf)
        if must_hurry:
            groups, self.thinned_until_s = _thinned(groups), max(self.thinned_until_s, end_s)
        earlier, later = _replay(groups, start_s, min(end_s, first_s)), _replay(groups, last_s, end_s)
        # A picture's time can differ a little from one decoding to the next.
        before = self._encode((one for one in earlier if one.time_s + one.interval_s / 2 < first_s), quarter_turns)
        after = self._encode((one for one in later if one.time_s - one.interval_s / 2 > last_s), quarter_turns)
        whole = [*(packet for packet in before if packet.time_s < first_s), *kept, *after]
        self._kept = _from_key_frame(whole, end_s - KEPT_S)
        return [packet for packet in _from_key_frame(whole, start_s) if packet.time_s <= end_s], self._playable.size_wh

    def _encode(self, pictures: Iterator[Picture], quarter_turns: int) -> Iterator[VideoPacket]:
        if (first := next(pictures, None)) is None:
            return
        encoder = av.CodecContext.create("libx264", "w")
        assert isinstance(encoder, av.VideoCodecContext)
        encoder.pix_fmt, encoder.time_base, encoder.options = "yuv420p", _MILLISECOND, dict(_OPTIONS)
        # Otherwise the time base would stand in, and give a level beyond many hardware decoders.
        encoder.framerate = Fraction(25)
        packets, pts, key_s = [], -1, first.time_s
        for picture in chain([first], pictures):
            frame = self._playable.of(picture.decoded, quarter_turns)
            if not encoder.is_open:
                encoder.width, encoder.height = frame.width, frame.height
            pts = max(pts + 1, round((picture.time_s - first.time_s) * 1000))
            frame.pts, frame.time_base, frame.pict_type = pts, _MILLISECOND, PictureType.NONE
            if picture.time_s >= key_s + _KEY_EVERY_S:
                frame.pict_type, key_s = PictureType.I, picture.time_s
            packets += encoder.encode(frame)
        for packet in [*packets, *encoder.encode(None)]:
            time_s = first.time_s + (packet.pts or 0) / 1000
            yield VideoPacket(data=bytes(packet), time_s=time_s, decode_s=time_s, key=packet.is_keyframe)


def _from_key_frame(packets: list[VideoPacket], time_s: float) -> list[VideoPacket]:
    return packets[max((at for at, one in enumerate(packets) if one.key and one.time_s <= time_s), default=0) :]


def _thinned(groups: list[GroupOfPictures]) -> list[GroupOfPictures]:
    """At most one key frame a second, for some cameras send nothing else."""
    keyed = {round(group.start_s): group for group in groups if group.packets[0].is_keyframe}
    # A codec each gives a decoder each. A shared one would reorder key frames by counters that have wrapped.
    return [replace(group, codec=replace(group.codec), packets=group.packets[:1]) for group in keyed.values()]


def _replay(groups: list[GroupOfPictures], start_s: float, end_s: float) -> Iterator[Picture]:
    if start_s > end_s:
        return
    # One group early, for cameras whose key frames only begin to refresh the picture.
    first = max((at for at, group in enumerate(groups[1:]) if group.start_s <= start_s), default=0)
    runs = (list(same) for _, same in groupby(groups[first:], key=lambda group: id(group.codec)))
    pictures = takewhile(lambda picture: picture.time_s <= end_s, chain.from_iterable(map(_decode, runs)))
    yield from (picture for picture in pictures if picture.time_s >= start_s)


def _decode(connection: list[GroupOfPictures]) -> Iterator[Picture]:
    """Key frames have the time that analysis gave them, so it does not matter where decoding begins."""
    # What a camera sent before its first key frame gives no picture, and would date the first one too early.
    if len(connection) > 1 and not connection[0].packets[0].is_keyframe:
        del connection[0]
    codec, spans_s, limit_s = connection[0].codec, dict[int | None, tuple[float, float]](), math.inf
    decoder, clock = codec.new_decoder(), FrameClock(connection[0].start_s, codec.fps)
    for group, following in zip_longest(connection, connection[1:]):
        if group.is_dated:
            end_s = following.start_s if following and following.is_dated else math.inf
            spans_s[group.packets[0].pts] = group.start_s, end_s
        for packet in chain(group.packets, [] if following else [None]):
            with suppress(av.FFmpegError):
                for frame in decoder.decode(packet):
                    clock.tick(codec.stamp_s(frame))
                    if frame.key_frame:
                        clock.now_s, limit_s = spans_s.pop(frame.pts, (clock.now_s, math.inf))
                    # Timestamps can jump or run fast, where analysis did not follow them.
                    yield Picture(min(clock.now_s, limit_s), clock.interval_s, frame)
