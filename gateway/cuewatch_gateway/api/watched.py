"""For how long a camera was watched."""

from collections import defaultdict
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field
from sqlalchemy import func, select

from cuewatch_gateway.api.access import Gate, Viewer, find
from cuewatch_gateway.api.paging import Moment
from cuewatch_gateway.store.tables import CameraRow, WatchedRow
from cuewatch_gateway.views import View, utc_or_none

router = APIRouter(prefix="/v1/cameras", tags=["cameras"])


class Watched(View):
    since: datetime | None
    """The start of the first quarter of an hour that counts; null if there is none."""
    cue_seconds: dict[str, float] = Field(examples=[{"violence": 86100.0, "fire": 28800.0}])
    """For how long each cue was on and working, while the camera's risk was known."""


@router.get("/{id}/watched")
def get_watched(
    gateway: Gate,
    caller: Viewer,
    id: str,
    since: Annotated[Moment | None, Query(description="By default, as far back as history is kept.")] = None,
) -> Watched:
    """For how long each cue has really watched the camera."""
    query = (
        select(WatchedRow.cues, func.min(WatchedRow.time_s), func.sum(WatchedRow.seconds))
        .where(WatchedRow.camera_id == id, WatchedRow.time_s >= (since.timestamp() if since else 0))
        .group_by(WatchedRow.cues)
    )
    with gateway.database.read() as session:
        find(session, caller, CameraRow, id)
        rows = session.execute(query).all()
    cue_seconds: defaultdict[str, float] = defaultdict(float)
    for cues, _, seconds in rows:
        for name in filter(None, cues.split(",")):
            cue_seconds[name] += seconds
    return Watched(since=utc_or_none(min((first_s for _, first_s, _ in rows), default=None)), cue_seconds=cue_seconds)
