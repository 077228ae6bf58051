"""All that the discriminator remembers about one camera, in a form that another replica can take over."""

import zlib
from dataclasses import dataclass, field
from functools import cache

from google.protobuf.message import DecodeError
from pydantic import ConfigDict, TypeAdapter

from cuewatch_core.errors import InputError
from cuewatch_services.discriminator.incidents import IncidentTracker
from cuewatch_services.discriminator.join import Join
from cuewatch_services.discriminator.suspicion.watch import SuspicionWatch


@dataclass
class CameraState:
    join: Join = field(default_factory=Join)
    suspicion: SuspicionWatch = field(default_factory=SuspicionWatch)
    incidents: IncidentTracker = field(default_factory=IncidentTracker)


@cache
def _codec() -> TypeAdapter[tuple[CameraState]]:
    # A bare dataclass takes no config, and JSON's default would turn infinite times into null.
    return TypeAdapter(tuple[CameraState], config=ConfigDict(ser_json_inf_nan="constants"))


def packed(state: CameraState) -> bytes:
    return zlib.compress(_codec().dump_json((state,)), level=1)


def unpacked(camera_id: str, content: bytes) -> CameraState:
    try:
        return _codec().validate_json(zlib.decompress(content))[0]
    except (zlib.error, ValueError, DecodeError):
        raise InputError(f"camera {camera_id}: its saved state is damaged") from None
