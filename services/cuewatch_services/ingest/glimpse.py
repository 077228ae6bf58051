"""Decodes one packet without those before it, to tell for a fraction of the cost whether anything moves.

The decoder puts flat grey in the place of the missing picture, so only what the encoder could not predict shows: in a
still scene that is noise, and where something moves, its edges.
"""

from collections import deque
from statistics import median
from typing import Protocol

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from cuewatch_core.pictures import fitted_wh
from cuewatch_services.ingest.gate import GREY_SIDE
from cuewatch_services.ingest.packet_buffer import Codec

_CODECS = ("h264", "hevc")
_OPTIONS = {"flags": "+output_corrupt", "flags2": "+showall", "skip_loop_filter": "all"}
# The limit follows the stream's own noise, between these multiples of the motion threshold.
_LEAST_LIMIT, _MOST_LIMIT, _ABOVE_NOISE = 0.5, 1.35, 1.35
_REMEMBERED_GROUPS = 9


class Gate(Protocol):
    def may_be_frozen(self) -> bool:
        """Only whole pictures can tell."""

    def has_moved(self, frame: av.VideoFrame) -> bool:
        """Whether this picture would open the motion gate."""

    def strength(self, change: np.ndarray) -> float:
        """Of a small grey picture of change, not yet upright, in multiples of the motion threshold."""


def can_glimpse(decoder: av.VideoCodecContext) -> bool:
    """B-frames leave the decoder late, and a glimpse of one says little."""
    return decoder.name in _CODECS and not decoder.has_b_frames


class Glimpser:
    def __init__(self, codec: Codec, gate: Gate) -> None:
        self.gate = gate
        self._decoder = codec.new_decoder()
        self._decoder.options, self._decoder.thread_count = dict(_OPTIONS), 1
        self._scaler = VideoReformatter()
        self._noises = deque([0.0], maxlen=_REMEMBERED_GROUPS)
        self._strongest = 0.0

    def shows_movement(self, packet: av.Packet) -> bool:
        try:
            (frame,) = *self._decoder.decode(packet), *self._decoder.decode(None)
        except (av.FFmpegError, ValueError):
            return True
        finally:
            self._decoder.flush_buffers()
        size_wh = fitted_wh((frame.width, frame.height), GREY_SIDE)
        grey = self._scaler.reformat(frame, *size_wh, "gray", interpolation="AREA", threads=1).to_ndarray()
        strength = self.gate.strength(cv2.absdiff(grey, cv2.mean(grey)[0]))
        self._strongest = max(self._strongest, strength)
        limit = min(max(_ABOVE_NOISE * median(self._noises), _LEAST_LIMIT), _MOST_LIMIT)
        return strength > limit

    def end_group(self, *, was_still: bool) -> None:
        """What showed in a group of pictures that proved still was noise."""
        if was_still and self._strongest:
            self._noises.append(self._strongest)
        self._strongest = 0.0
