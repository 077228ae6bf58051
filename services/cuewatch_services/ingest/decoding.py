"""Decodes a video stream into timed pictures."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from cuewatch_core.pictures import fitted_wh
from cuewatch_services.ingest.clock import FrameClock
from cuewatch_services.ingest.dozing import Decoded, Dozer
from cuewatch_services.ingest.glimpse import Gate, Glimpser, can_glimpse
from cuewatch_services.ingest.lag import Lag
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.ingest.video import Video

_CAMERA_FORMATS = ("yuv420p", "yuvj420p")
# FFmpeg's scaler refuses these matrices, which a header can name by mistake. Near enough, they are BT.709.
_ODD_MATRICES, _BT_709 = frozenset({8, *range(10, 256)}), 1


@dataclass(frozen=True)
class Picture:
    time_s: float
    interval_s: float
    decoded: av.VideoFrame
    skipped: int = 0
    repeats: int = 0
    dropped: int = 0
    """As in `Decoded`."""
    rotate: int = 0
    """As in `Rules`. It comes on top of the source's own rotation tag."""

    def __post_init__(self) -> None:
        if self.decoded.colorspace in _ODD_MATRICES:
            self.decoded.colorspace = _BT_709

    @property
    def quarter_turns(self) -> int:
        """Anticlockwise."""
        return round((self.decoded.rotation - self.rotate) / 90) % 4

    @property
    def upright_wh(self) -> tuple[int, int]:
        width, height = self.decoded.width, self.decoded.height
        return (height, width) if self.quarter_turns % 2 else (width, height)


class Scaler:
    """Converts pictures to one pixel format and size limit. It keeps FFmpeg's scaler, which is slow to set up."""

    def __init__(self, pixel_format: str, longest_side: int) -> None:
        self._pixel_format = pixel_format
        self._longest_side = longest_side
        self._shrinker, self._converter = VideoReformatter(), VideoReformatter()

    def upright(self, picture: Picture) -> np.ndarray:
        frame = picture.decoded
        width, height = fitted_wh((frame.width, frame.height), self._longest_side)
        if self._pixel_format != "gray" and frame.format.name in _CAMERA_FORMATS and width < frame.width:
            # FFmpeg's quick way to RGB takes only even sizes, and no scaling. Apart, the two steps cost half as much.
            width, height = width + width % 2, height + height % 2
            frame = self._shrinker.reformat(frame, width, height, interpolation="AREA", threads=1)
        scaled = self._converter.reformat(frame, width, height, self._pixel_format, interpolation="AREA", threads=1)
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), picture.quarter_turns))


class Decoder:
    def __init__(
        self,
        video: Video,
        start_s: float,
        *,
        live: bool,
        rotate: int = 0,
        is_shedding: Callable[[], bool] = lambda: False,
    ) -> None:
        """While `is_shedding`, what a near key frame makes needless is not decoded: it would be dropped unseen."""
        self._is_shedding = is_shedding
        self._video = video
        self._codec = video.codec
        self._rotate = rotate
        self._clock = FrameClock(start_s, self._codec.fps, live=live)
        self._lag = Lag() if live else None
        self.damaged_packets = 0

    def pictures(
        self, buffer: PacketBuffer | None = None, is_idle: Callable[[], bool] = lambda: False, gate: Gate | None = None
    ) -> Iterator[Picture]:
        """Skips what cannot be decoded, and what shows nothing new while `is_idle`. An error in reading is raised.

        With a `gate`, what shows only noise is skipped too.
        """
        for decoded in self._frames(buffer, is_idle, gate):
            frame = decoded.frame
            time_s = self._clock.tick(self._codec.stamp_s(frame), decoded.skipped + decoded.dropped)
            unseen = decoded.skipped, decoded.repeats, decoded.dropped
            picture = Picture(time_s, self._clock.interval_s, frame, *unseen, self._rotate)
            if buffer is not None and frame.key_frame:
                buffer.date_key_frame(frame.pts, time_s)
                buffer.quarter_turns = picture.quarter_turns
            yield picture

    def _frames(self, buffer: PacketBuffer | None, is_idle: Callable[[], bool], gate: Gate | None) -> Iterator[Decoded]:
        width, height = self._codec.size_wh
        glimpser = Glimpser(self._codec, gate) if gate and can_glimpse(self._video.decoder) else None
        dozer = Dozer(self._decode, (lambda: False) if self._codec.timed_by_dts else is_idle, width * height, glimpser)
        is_behind, dropped = False, 0
        try:
            for packet in self._video.packets:
                if buffer is not None:
                    buffer.record(packet, self._codec, self._clock.now_s)
                self.damaged_packets += packet.is_corrupt
                if packet.is_keyframe:
                    is_behind = self._is_behind(packet)
                elif is_behind:
                    dropped += 1
                    continue
                is_behind = is_behind or (self._is_shedding() and dozer.may_stop_after(packet))
                for decoded in chain(dozer.add(packet), dozer.drain() if is_behind else ()):
                    yield replace(decoded, dropped=dropped) if dropped else decoded
                    dropped = 0
        except av.FFmpegError:
            yield from dozer.drain()
            raise
        yield from dozer.drain()

    def _is_behind(self, key: av.Packet) -> bool:
        stamp_s = self._codec.seconds(key.pts)
        return self._lag is not None and stamp_s is not None and self._lag.must_skip(stamp_s, time.monotonic())

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        context = self._video.decoder
        try:
            return context.decode(packet)
        except av.FFmpegError:
            self.damaged_packets += 1
            return []
        finally:
            if packet is None:
                context.flush_buffers()
