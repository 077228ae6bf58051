"""Decodes a video stream into timed pictures."""

from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import VideoReformatter

from cuewatch_core.pictures import fitted_wh
from cuewatch_services.ingest.clock import FrameClock
from cuewatch_services.ingest.tape import Codec, Tape


@dataclass(frozen=True)
class Picture:
    time_s: float
    interval_s: float
    decoded: av.VideoFrame

    @property
    def quarter_turns(self) -> int:
        return round(self.decoded.rotation / 90) % 4

    @property
    def upright_wh(self) -> tuple[int, int]:
        width, height = self.decoded.width, self.decoded.height
        return (height, width) if self.quarter_turns % 2 else (width, height)


class Scaler:
    """Converts pictures to one pixel format and size limit. It keeps FFmpeg's scaler, which is slow to set up."""

    def __init__(self, pixel_format: str, longest_side: int) -> None:
        self._pixel_format = pixel_format
        self._longest_side = longest_side
        self._reformatter = VideoReformatter()

    def upright(self, picture: Picture) -> np.ndarray:
        width, height = fitted_wh((picture.decoded.width, picture.decoded.height), self._longest_side)
        scaled = self._reformatter.reformat(
            picture.decoded, width, height, self._pixel_format, interpolation="AREA", threads=1
        )
        return np.ascontiguousarray(np.rot90(scaled.to_ndarray(), picture.quarter_turns))


class Decoder:
    def __init__(self, container: InputContainer, stream: av.VideoStream, start_s: float, *, live: bool) -> None:
        self._container = container
        self._stream = stream
        self._codec = Codec.of(stream)
        self._clock = FrameClock(start_s, self._codec.fps, live=live)
        self.damaged_packets = 0

    def pictures(self, tape: Tape | None = None) -> Iterator[Picture]:
        """Skips what cannot be decoded. An error in reading the source is raised."""
        codec = self._codec
        for packet in self._container.demux(self._stream):
            if tape is not None and packet.size:
                tape.record(packet, codec, self._clock.now_s)
            try:
                frames = self._stream.codec_context.decode(packet)
            except av.FFmpegError:
                self.damaged_packets += 1
                continue
            self.damaged_packets += packet.is_corrupt
            for frame in frames:
                time_s = self._clock.tick(codec.stamp_s(frame))
                picture = Picture(time_s, self._clock.interval_s, frame)
                if tape is not None and frame.key_frame:
                    tape.date_key_frame(frame.pts, time_s)
                    tape.quarter_turns = picture.quarter_turns
                yield picture
