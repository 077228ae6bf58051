"""Leaves a still stream undecoded between its key frames, without losing what happens between them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import av
import numpy as np

# What comes and goes between two key frames shows only in the packets' sizes, so they may be this far apart at most.
LONGEST_DOZE_S = 2.1
_FEWEST_PACKETS = 5
# Packets show change if, since the key frame, they add up to this much more than they did last time.
_SWELLING = 1.25
# Packets shrink by more than this when a camera freezes, which only the pictures between key frames can confirm.
_COLLAPSE = 3.0


@dataclass(frozen=True)
class Decoded:
    frame: av.VideoFrame
    skipped: int = 0
    """Pictures just before this one that showed no change, and were not decoded."""
    dropped: int = 0
    """Pictures just before this one that there was no time for."""


class Dozer:
    """While dozing it holds the packets since the last key frame. On any sign of change it decodes them after all."""

    def __init__(
        self,
        decode: Callable[[av.Packet | None], list[av.VideoFrame]],
        is_idle: Callable[[], bool],
        shows_change: Callable[[av.VideoFrame], bool],
    ) -> None:
        """`decode(None)` empties the decoder and readies it for a key frame."""
        self._decode = decode
        self._is_idle = is_idle
        self._shows_change = shows_change
        self._held: list[av.Packet] = []
        self._key: av.Packet | None = None
        self._sizes: list[int] = []
        self._usual_totals = np.zeros(0)
        self._is_suited = True
        self._repeats_next = False
        """The first held packet is a key frame whose picture has been given already."""

    def add(self, packet: av.Packet) -> Iterator[Decoded]:
        since_key_s = self._since_key_s(packet)
        # A picture that is shown before its key frame leans on the packets before that, so none can be skipped.
        self._is_suited &= packet.is_keyframe or self._key is None or since_key_s > 0
        may_doze = self._is_suited and 0 < since_key_s <= LONGEST_DOZE_S and not packet.is_corrupt
        if packet.is_keyframe:
            yield from self._at_key_frame(packet, may_doze=may_doze and len(self._sizes) >= _FEWEST_PACKETS)
            return
        if self._held and may_doze and not self._swells(packet):
            self._held.append(packet)
        else:
            yield from self._wake()
            yield from self._decoded(packet)
        if since_key_s <= LONGEST_DOZE_S:
            self._sizes.append(packet.size)

    def drain(self) -> Iterator[Decoded]:
        """Every picture that has not been given yet. A key frame must come next."""
        yield from self._wake()
        yield from self._decoded(None)

    def _wake(self) -> Iterator[Decoded]:
        held, self._held = self._held, []
        for packet in held:
            yield from self._decoded(packet)

    def _decoded(self, packet: av.Packet | None) -> Iterator[Decoded]:
        for frame in self._decode(packet):
            if self._repeats_next:
                self._repeats_next = False
            else:
                yield Decoded(frame)

    def _at_key_frame(self, packet: av.Packet, *, may_doze: bool) -> Iterator[Decoded]:
        sizes = self._sizes
        has_collapsed = bool(self._held) and _COLLAPSE * sum(sizes) < self._usual_totals[-1]
        self._key, self._sizes = packet, []
        if may_doze:
            # The allowance of one large packet keeps the first few, which can be tiny, from deciding.
            self._usual_totals = _SWELLING * np.cumsum(sizes) + np.quantile(sizes, 0.9)
        if may_doze and self._is_idle() and not has_collapsed:
            yield from self._decoded(None)
            frames = [*self._decode(packet), *self._decode(None)]
            if len(frames) == 1 and not self._shows_change(frames[0]):
                yield Decoded(frames[0], skipped=max(len(self._held) - 1, 0))
                self._held, self._repeats_next = [packet], True
                return
        yield from self._wake()
        yield from self._decoded(packet)

    def _swells(self, packet: av.Packet) -> bool:
        place = min(len(self._sizes), len(self._usual_totals) - 1)
        return bool(sum(self._sizes) + packet.size > self._usual_totals[place])

    def _since_key_s(self, packet: av.Packet) -> float:
        """Infinite if it is not known."""
        if self._key is None or packet.pts is None or self._key.pts is None or not packet.time_base:
            return np.inf
        return float((packet.pts - self._key.pts) * packet.time_base)
