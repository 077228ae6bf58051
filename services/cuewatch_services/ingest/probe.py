"""Tests a camera's address by fetching one picture."""

from dataclasses import dataclass
from itertools import islice

import av

from cuewatch_core.errors import InputError
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.sources import redacted
from cuewatch_services.ingest.decoding import Decoder, Picture, Scaler
from cuewatch_services.ingest.opening import cause_of, open_video

_SNAPSHOT_SIDE = 1280


@dataclass(frozen=True)
class Probe:
    width: int
    height: int
    codec: str
    jpeg: bytes


def snapshot(picture: Picture) -> bytes:
    return to_jpeg(Scaler("rgb24", _SNAPSHOT_SIDE).upright(picture))


def probe(source: str) -> Probe:
    """Raises InputError with an explanation that holds no password."""
    with open_video(source) as (container, stream):
        try:
            for picture in islice(Decoder(container, stream, 0.0, live=False).pictures(), 1):
                return Probe(*picture.upright_wh, stream.codec_context.name, snapshot(picture))
        except av.FFmpegError as error:
            raise InputError(f"{redacted(source)}: {cause_of(error)}") from None
    raise InputError(f"{redacted(source)}: no picture could be decoded")
