"""Keeps a camera's last minute as it arrived, compressed, so that a clip can begin before its incident."""

import threading
from collections import deque
from dataclasses import dataclass, field, replace
from fractions import Fraction
from itertools import groupby
from typing import Self

import av

KEPT_S = 60.0
_MAX_BYTES = 256 << 20
# Two streams of a camera are never quite in step.
_UNNOTICED_GAP_S = 1.0


@dataclass(frozen=True)
class Codec:
    """What it takes to decode a stream's packets after its connection has gone."""

    name: str
    extradata: bytes | None
    size_wh: tuple[int, int]
    pixel_format: str | None
    time_base: Fraction | None
    fps: float
    timed_by_dts: bool
    """AVI keeps no presentation times, and those that FFmpeg makes up come out of order with B-frames."""

    @classmethod
    def of(cls, stream: av.VideoStream) -> Self:
        context = stream.codec_context
        size_wh, fps = (context.width, context.height), float(stream.guessed_rate or stream.average_rate or 0)
        is_avi = stream.container.format.name == "avi"
        time_base = Fraction(stream.time_base.numerator, stream.time_base.denominator) if stream.time_base else None
        return cls(context.name, context.extradata, size_wh, context.pix_fmt, time_base, fps, is_avi)

    def stamp_s(self, frame: av.VideoFrame) -> float | None:
        return self.seconds(frame.dts if self.timed_by_dts else frame.pts)

    def seconds(self, ticks: int | None) -> float | None:
        return None if ticks is None or self.time_base is None else float(ticks * self.time_base)

    def new_decoder(self) -> av.VideoCodecContext:
        decoder = av.CodecContext.create(self.name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.extradata = self.extradata
        decoder.width, decoder.height = self.size_wh
        if self.pixel_format:
            decoder.pix_fmt = self.pixel_format
        return decoder


@dataclass
class Run:
    """A key frame and the packets that depend on it."""

    codec: Codec
    start_s: float
    packets: list[av.Packet] = field(default_factory=list)
    end_s: float = 0.0


class PacketBuffer:
    """Written by a camera's thread, read by any."""

    def __init__(self, spare: "PacketBuffer | None" = None) -> None:
        """The `spare` holds another stream of the same view, which stands in where this one was lost."""
        self._spare = spare
        self.quarter_turns = 0
        """Files keep the rotation in the container, where a decoder of bare packets cannot see it."""
        self._runs: deque[Run] = deque()
        self._bytes = 0
        self._lock = threading.Lock()

    def record(self, packet: av.Packet, codec: Codec, about_s: float) -> None:
        with self._lock:
            if packet.is_keyframe or not self._runs or self._runs[-1].codec is not codec:
                self._runs.append(Run(codec, about_s))
            self._runs[-1].packets.append(packet)
            self._runs[-1].end_s = about_s
            self._bytes += packet.size
            while self._bytes > _MAX_BYTES or (len(self._runs) > 1 and self._runs[1].start_s < about_s - KEPT_S):
                self._bytes -= sum(old.size for old in self._runs.popleft().packets)

    def date_key_frame(self, pts: int | None, time_s: float) -> None:
        """The decoder gives a picture a few packets late, and only then is its time known."""
        with self._lock:
            for run in reversed(self._runs):
                if run.packets[0].pts == pts:
                    run.start_s = time_s
                    return

    def between(self, start_s: float, end_s: float) -> list[Run]:
        """From the key frame before `start_s`, as far as the buffer has it."""
        with self._lock:
            runs = [replace(run, packets=list(run.packets)) for run in self._runs if run.start_s <= end_s]
        first = max((index for index, run in enumerate(runs) if run.start_s <= start_s), default=0)
        own, spare = runs[first:], self._spare.between(start_s, end_s) if self._spare else []
        is_lost = _covered_s(spare, start_s, end_s) > _covered_s(own, start_s, end_s) + _UNNOTICED_GAP_S
        return spare if is_lost else own


def _covered_s(runs: list[Run], start_s: float, end_s: float) -> float:
    """Each connection has a codec of its own, and no gap."""
    keyed = (run for run in runs if run.packets[0].is_keyframe)
    connections = [list(group) for _, group in groupby(keyed, key=lambda run: id(run.codec))]
    return sum(max(0.0, min(one[-1].end_s, end_s) - max(one[0].start_s, start_s)) for one in connections)
