"""Leaves undecoded the pictures of a still stream whose packets are too small to show anything new."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av

# The services report only on decoded pictures, so these may be this far apart at most.
LONGEST_DOZE_S = 2.1
# A packet that only says "as before" is headers, and a flag for each block: as small as the stream's packets get.
# Nothing can be told from a larger one: at a constant bit rate, a passer-by is paid for with what noise would have had.
_MOST_HEADER_BYTES, _PIXELS_A_BYTE = 64, 25_000
_SLACK_BYTES = 4


@dataclass(frozen=True)
class Decoded:
    frame: av.VideoFrame
    skipped: int = 0
    """Pictures just before this one that showed no change, and were not decoded."""
    dropped: int = 0
    """Pictures just before this one that there was no time for."""


class Dozer:
    """It holds empty packets until one that leans on them must be decoded. A key frame makes them needless."""

    def __init__(
        self, decode: Callable[[av.Packet | None], list[av.VideoFrame]], is_idle: Callable[[], bool], pixels: int
    ) -> None:
        """`decode(None)` empties the decoder and readies it for a key frame."""
        self._decode = decode
        self._is_idle = is_idle
        self._empty_bytes = _MOST_HEADER_BYTES + pixels / _PIXELS_A_BYTE
        self._held: list[av.Packet] = []
        self._skipped = 0
        self._key: av.Packet | None = None
        self._is_suited = True
        self._key_frames_s = math.inf

    def add(self, packet: av.Packet) -> Iterator[Decoded]:
        since_key_s = self._since_key_s(packet)
        if packet.is_keyframe:
            self._key, self._key_frames_s = packet, since_key_s
            yield from self._skip_to(packet) if self._held else self._decoded(packet)
            return
        # A picture that is shown before its key frame leans on the packets before that, so none can be skipped.
        self._is_suited &= since_key_s > 0
        self._empty_bytes = min(self._empty_bytes, packet.size + _SLACK_BYTES)
        may_doze = self._is_suited and max(since_key_s, self._key_frames_s) <= LONGEST_DOZE_S
        if may_doze and packet.size <= self._empty_bytes and not packet.is_corrupt and self._is_idle():
            self._held.append(packet)
        else:
            yield from self._wake()
            yield from self._decoded(packet)

    def drain(self) -> Iterator[Decoded]:
        """Every picture that has not been given yet. A key frame must come next."""
        yield from self._wake()
        yield from self._decoded(None)

    def _skip_to(self, key: av.Packet) -> Iterator[Decoded]:
        yield from self._decoded(None)
        self._skipped += len(self._held)
        self._held = []
        yield from self._decoded(key)

    def _wake(self) -> Iterator[Decoded]:
        held, self._held = self._held, []
        for packet in held:
            yield from self._decoded(packet)

    def _decoded(self, packet: av.Packet | None) -> Iterator[Decoded]:
        for frame in self._decode(packet):
            skipped, self._skipped = self._skipped, 0
            yield Decoded(frame, skipped)

    def _since_key_s(self, packet: av.Packet) -> float:
        """Infinite if it is not known."""
        if self._key is None or packet.pts is None or self._key.pts is None or not packet.time_base:
            return math.inf
        return float((packet.pts - self._key.pts) * packet.time_base)
