"""Which sources the API accepts, and a test of one before it becomes a camera."""

import base64
import re
from pathlib import Path

from fastapi import APIRouter, HTTPException
from pydantic import Field, SecretStr

from cuewatch_core.settings import Rules
from cuewatch_core.settings.base import Identifier, Section
from cuewatch_core.settings.root import DEFAULT_SITE
from cuewatch_core.settings.rules import Rotation, Tls
from cuewatch_core.sources import STREAM_SCHEMES, is_stream, redacted
from cuewatch_gateway.api.access import Admin, Gate
from cuewatch_gateway.api.limits import Slots
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.cameras import site_rules
from cuewatch_gateway.store.tables import SiteRow
from cuewatch_gateway.views import View

router = APIRouter(tags=["cameras"])

EXAMPLE_SOURCE = "rtsp://viewer:password@camera.example/live"
_MAX_LENGTH = 2048
_WEBCAM = re.compile(r"(webcam:|/dev/video)[0-9]{1,3}")
_probes = Slots(8, "connection tests")


def accepted_source(source: SecretStr, media_dir: Path | None, owner: str = "source") -> SecretStr:
    """The source as it will be opened. A file is named relative to the media folder."""
    text = source.get_secret_value()
    if len(text) > _MAX_LENGTH or not text.isprintable():
        raise HTTPException(422, f"{owner}: longer than {_MAX_LENGTH} characters, or holds control characters")
    if "://***@" in text or "=***" in text:
        raise HTTPException(422, f"{owner}: `***` stands for a hidden password; send the real one")
    if is_stream(text) or _WEBCAM.fullmatch(text):
        return source
    if media_dir and (path := _file_within(media_dir.resolve(), text)):
        return SecretStr(str(path))
    streams = ", ".join(f"{scheme}://" for scheme in STREAM_SCHEMES)
    raise HTTPException(422, f"{owner}: expected {streams}, webcam:N, or a file in the folder `gateway.media_dir`")


def _file_within(folder: Path, name: str) -> Path | None:
    try:
        path = (folder / name).resolve()
        return path if path.is_relative_to(folder) and path.is_file() else None
    except OSError:
        return None


class ProbeRequest(Section):
    source: SecretStr = Field(examples=[EXAMPLE_SOURCE])
    site: Identifier = DEFAULT_SITE
    """`tls` and `rotate` are inherited from it, as a camera's are."""
    tls: Tls = Tls()
    rotate: Rotation = 0


class ProbeView(View):
    width: int = Field(examples=[1280])
    height: int = Field(examples=[720])
    codec: str = Field(examples=["h264"])
    picture: str
    """A JPEG, as a `data:` URL."""


@router.post("/v1/probes")
def test_source(gateway: Gate, caller: Admin, body: ProbeRequest) -> ProbeView:
    """Connect to a source and read one picture. A failure is a 422 that says why. Admin."""
    source = accepted_source(body.source, gateway.settings.gateway.media_dir).get_secret_value()
    with _probes.take():
        with gateway.database.write() as session:
            site = session.get(SiteRow, body.site) if caller.sees(body.site) else None
            inherited = site_rules(gateway.settings, site) if site else gateway.settings.defaults
            audit.record(session, caller, "source.test", redacted(source)[:500])
        own = Rules(**body.model_dump(include={"tls", "rotate"}, exclude_unset=True))
        found = gateway.analyst.probe(source, inherited.overridden_by(own))
    picture = f"data:image/jpeg;base64,{base64.b64encode(found.jpeg).decode()}"
    return ProbeView(width=found.width, height=found.height, codec=found.codec, picture=picture)
