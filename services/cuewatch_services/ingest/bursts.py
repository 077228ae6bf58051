"""Reads a stream a few times a second, rather than whenever a packet comes.

Each thread that wakes takes the interpreter's lock. With dozens of cameras, analysis would spend half its time waiting.
"""

import math
import time
from collections.abc import Callable, Iterator

import av

from cuewatch_services.ingest.video import Video

_PAUSE_S = 0.25
# A read that takes less than this found its packet waiting. The pictures of a camera at 60 a second are further apart.
_WAIT_S = 0.015
# A slow read may only have waited for the lock, so the packet must also be about as fresh as any has been.
_FRESH_S, _DRIFT_S = 0.1, 1e-4


def in_bursts(video: Video, can_wait: Callable[[], bool]) -> Iterator[av.Packet]:
    """Only for a connection that keeps what is not read. It never pauses while it is behind."""
    asked_s, least_age_s = time.monotonic(), math.inf
    for packet in video.packets:
        now_s, stamp_s = time.monotonic(), video.codec.seconds(packet.dts)
        yield packet
        if stamp_s is not None:
            age_s = now_s - stamp_s
            least_age_s = min(least_age_s + _DRIFT_S, age_s)
            if now_s - asked_s > _WAIT_S and age_s - least_age_s < _FRESH_S and can_wait():
                time.sleep(_PAUSE_S)
        asked_s = time.monotonic()
