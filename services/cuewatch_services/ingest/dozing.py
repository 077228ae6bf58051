"""Leaves undecoded the pictures of a still stream, and catches up with them as soon as there is a sign of movement.

A packet that is too small to show anything is no sign. A larger one says nothing by its size: at a constant bit rate, a
passer-by is paid for with what noise would have had. So a few of those are glimpsed, and the next key frame is checked.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

import av
from av.video.frame import PictureType

from cuewatch_services.ingest.glimpse import Glimpser

# The services report only on decoded pictures, so these may be this far apart at most.
LONGEST_DOZE_S = 2.1
# A packet that only says "as before" is headers, and a flag for each block: as small as the stream's packets get.
_MOST_HEADER_BYTES, _PIXELS_A_BYTE = 64, 25_000
_SLACK_BYTES = 4
_GLIMPSE_EVERY_S = 0.3
# To catch up after a key frame takes decoding the whole group before it.
_LONGEST_GROUP_S = 12.0


@dataclass(frozen=True)
class Decoded:
    frame: av.VideoFrame
    skipped: int = 0
    """Pictures just before this one that showed no movement, and were not decoded."""
    repeats: int = 0
    """Those of them whose packets were empty."""
    dropped: int = 0
    """Pictures just before this one that there was no time for."""


class Dozer:
    """It holds packets until one that leans on them must be decoded. A key frame makes them needless."""

    def __init__(
        self,
        decode: Callable[[av.Packet | None], list[av.VideoFrame]],
        is_idle: Callable[[], bool],
        pixels: int,
        glimpser: Glimpser | None = None,
    ) -> None:
        """`decode(None)` empties the decoder and readies it for a key frame."""
        self._decode, self._is_idle, self._glimpser = decode, is_idle, glimpser
        self._empty_bytes = _MOST_HEADER_BYTES + pixels / _PIXELS_A_BYTE
        self._group: list[av.Packet] = []
        """The key frame and what has been decoded since."""
        self._held: list[av.Packet] = []
        self._unglimpsed: list[av.Packet] = []
        self._unsure = self._skipped = self._repeats = 0
        """How many of the held packets are not empty, and the counts for the next `Decoded`."""
        self._key: av.Packet | None = None
        self._is_suited = True
        self._key_frames_s = math.inf
        self._decoded_s = self._glimpsed_s = 0.0
        """Since the key frame."""

    def add(self, packet: av.Packet) -> Iterator[Decoded]:
        since_key_s = self._since_key_s(packet)
        if packet.is_keyframe:
            self._key, self._key_frames_s = packet, since_key_s
            yield from self._start_group(packet)
            return
        # A picture that is shown before its key frame leans on the packets before that, so none can be skipped.
        self._is_suited &= since_key_s > 0
        self._empty_bytes = min(self._empty_bytes, packet.size + _SLACK_BYTES)
        next_key_s = max(since_key_s, self._key_frames_s)
        is_near_key = next_key_s <= min(self._decoded_s + LONGEST_DOZE_S, _LONGEST_GROUP_S)
        may_doze = self._is_suited and is_near_key and not packet.is_corrupt
        self._held.append(packet)
        if not (may_doze and self._is_idle()) or self._shows_movement(packet, since_key_s):
            yield from self._wake()
            self._decoded_s = self._glimpsed_s = since_key_s
            if since_key_s > _LONGEST_GROUP_S:
                self._group = []

    def may_stop_after(self, packet: av.Packet) -> bool:
        """Whether the next key frame is near enough to wait for. Ask before adding the packet."""
        since_key_s = self._since_key_s(packet)
        left_s = since_key_s if packet.is_keyframe else self._key_frames_s - since_key_s
        return self._is_suited and 0 < left_s <= LONGEST_DOZE_S

    def drain(self) -> Iterator[Decoded]:
        """Every picture that has not been given yet. A key frame must come next."""
        yield from self._wake()
        yield from self._given(self._decode(None))

    def _shows_movement(self, packet: av.Packet, since_key_s: float) -> bool:
        if packet.size > self._empty_bytes:
            if self._glimpser is None or self._glimpser.gate.may_be_frozen():
                return True
            self._unglimpsed.append(packet)
            self._unsure += 1
        if self._glimpser is None or not self._unglimpsed or since_key_s - self._glimpsed_s < _GLIMPSE_EVERY_S:
            return False
        # A camera in poor light repeats pictures, and only the largest packets hold new ones.
        largest = max(self._unglimpsed, key=lambda one: one.size)
        self._unglimpsed, self._glimpsed_s = [], since_key_s
        return self._glimpser.shows_movement(largest)

    def _start_group(self, key: av.Packet) -> Iterator[Decoded]:
        if self._held:
            yield from self._given(self._decode(None))
        frames = self._decode(key)
        # With intra refresh a "key frame" only starts a sweep over the picture, and leans on what came before.
        self._is_suited &= all(frame.pict_type == PictureType.I for frame in frames if frame.pts == key.pts)
        if self._unsure and self._glimpser and (len(frames) != 1 or self._glimpser.gate.has_moved(frames[0])):
            # Something came too slowly for a glimpse to show it. Its first pictures must not be lost.
            self._decode(None)
            again = (frame for packet in (*self._group, *self._held, None) for frame in self._decode(packet))
            yield from self._given(islice(again, len(self._group), None))
            frames = self._decode(key)
        else:
            self._skipped += len(self._held)
            self._repeats += len(self._held) - self._unsure
        self._group, self._held, self._unglimpsed, self._unsure = [key], [], [], 0
        self._decoded_s = self._glimpsed_s = 0.0
        yield from self._given(frames)
        if self._glimpser:
            self._glimpser.end_group(was_still=self._is_idle())

    def _wake(self) -> Iterator[Decoded]:
        held, self._held, self._unglimpsed, self._unsure = self._held, [], [], 0
        self._group += held
        yield from self._given(frame for packet in held for frame in self._decode(packet))

    def _given(self, frames: Iterable[av.VideoFrame]) -> Iterator[Decoded]:
        for frame in frames:
            skipped, repeats, self._skipped, self._repeats = self._skipped, self._repeats, 0, 0
            yield Decoded(frame, skipped, repeats)

    def _since_key_s(self, packet: av.Packet) -> float:
        """Infinite if it is not known."""
        if self._key is None or packet.pts is None or self._key.pts is None or not packet.time_base:
            return math.inf
        return float((packet.pts - self._key.pts) * packet.time_base)
