"""Tests a camera's address by fetching one picture."""

from dataclasses import dataclass
from itertools import islice

from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Rules
from cuewatch_services.ingest.decoding import Decoder, Picture, Scaler
from cuewatch_services.ingest.opening import named_error, open_video
from cuewatch_services.ingest.video import UnreadableError

_SNAPSHOT_SIDE = 1280


@dataclass
class Probe:
    width: int
    height: int
    codec: str
    jpeg: bytes


def snapshot(picture: Picture) -> bytes:
    return to_jpeg(Scaler("rgb24", _SNAPSHOT_SIDE).upright(picture))


def probe(source: str, rules: Rules | None = None) -> Probe:
    """Raises InputError with an explanation that holds no password."""
    rules = rules or Rules()
    try:
        with open_video(source, rules.tls) as video:
            for picture in islice(Decoder(video, 0.0, live=False, rotate=rules.rotate).pictures(), 1):
                return Probe(*picture.upright_wh, video.codec.name, snapshot(picture))
        raise UnreadableError("no picture could be decoded")
    except Exception as error:
        raise named_error(source, error) from None
