"""An open source of pictures, whether FFmpeg reads it or not."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import av

from cuewatch_core.errors import InputError
from cuewatch_services.ingest.packet_buffer import Codec

MAX_PIXELS = 8192 * 8192
# Opening covers the handshake and the wait for a first key frame, which can be 10 s away.
OPEN_TIMEOUT_S = 15.0
ANSWER_TIMEOUT_S = 5.0

IS_PYAV_18 = av.__version__.startswith("18.")
"""The last for Python 3.11."""
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if IS_PYAV_18 else {}
"""For `av.open`. PyAV 18 would fail on a tag that is not UTF-8."""

NO_ANSWER = "the camera did not answer in time; check that it is on, and the network between"
REFUSED = "the connection was refused; check the address and port"
WRONG_LOGIN = "the camera refused the user name or password; check both"
FORBIDDEN = "the camera does not let this user see the stream; give the user live view"
NOT_FOUND = "the camera has no stream at this path; its manual gives the right one"


class UnreadableError(InputError):
    """Its text is only the cause. `open_video` adds the source's name."""


@dataclass(frozen=True)
class Video:
    codec: Codec
    decoder: av.VideoCodecContext
    packets: Iterator[av.Packet]
    """None is empty."""
    recorded_at: datetime | None = None
    stated_duration_s: float | None = None
    is_over_tcp: bool = False
    """Packets that are read late are not lost."""


def check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise UnreadableError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
