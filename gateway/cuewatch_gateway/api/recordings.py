"""A camera's recording: what there is of it, playing it, and exporting a span."""

import math
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any
from urllib.parse import urlencode

import structlog
from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from sqlalchemy import Row, delete, select
from sqlalchemy.orm import Session

from cuewatch_core.cores import CONVERTING, yield_to_analysis
from cuewatch_core.muxing import muxed, read_segment
from cuewatch_core.v1.video_pb2 import PacketBatch, VideoFormat
from cuewatch_gateway.api.access import Gate, Viewer
from cuewatch_gateway.api.downloads import Places, named
from cuewatch_gateway.api.evidence import Blur
from cuewatch_gateway.api.paging import Moment
from cuewatch_gateway.api.video import Hevc, VideoStream, converting
from cuewatch_gateway.auth.caller import Caller
from cuewatch_gateway.conversion import is_playable
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.retention import DAY_S
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.segments import newest_segment, overlapping
from cuewatch_gateway.store.tables import CameraRow, SegmentRow
from cuewatch_gateway.views import LAST_TIME_S, SiteId, View, utc

router = APIRouter(prefix="/v1/cameras/{id}/recording", tags=["recordings"])
log = structlog.get_logger()

LONGEST_SPAN_DAYS = 8
_JOINED_S = 0.002
# A file that is played as a camera has such a seam each time round.
_UNNOTICED_GAP_S = 1.0
_PLAYLIST = "application/vnd.apple.mpegurl"
# MPEG-TS counts to this and starts again, and players know it.
_TS_PERIOD_S = 2**33 / 90_000


@dataclass(frozen=True)
class Period:
    since_s: float
    until_s: float

    def __post_init__(self) -> None:
        if not 0 <= self.since_s < self.until_s < LAST_TIME_S:
            raise HTTPException(422, "until: it must be after `since`, and both between the years 1970 and 5000")
        if self.until_s - self.since_s > LONGEST_SPAN_DAYS * DAY_S:
            raise HTTPException(422, f"until: it may be at most {LONGEST_SPAN_DAYS} days after `since`")

    def __str__(self) -> str:
        return f"{utc(self.since_s):%Y-%m-%dT%H:%M:%SZ} to {utc(self.until_s):%Y-%m-%dT%H:%M:%SZ}"


def _period(
    since: Annotated[Moment | None, Query(description="By default, an hour before `until`.")] = None,
    until: Annotated[Moment | None, Query(description="By default, now.")] = None,
) -> Period:
    until_s = until.timestamp() if until else time.time()
    return Period(since.timestamp() if since else until_s - 3600, until_s)


Asked = Annotated[Period, Depends(_period)]


class Span(View):
    since: datetime
    until: datetime


class RecordingView(View):
    site: SiteId
    recorded: list[Span]
    """There is video of these."""
    activity: list[Span]
    """Something moved, to the nearest segment."""
    quiet: list[Span]
    """Nothing moved, and only motion is kept. Time that is neither this nor `recorded` is a gap."""
    size_bytes: int


def site_of(session: Session, caller: Caller, camera_id: str) -> str:
    """Like incidents, recordings stay with the site that they were made at, and can outlive their camera."""
    if (camera := session.get(CameraRow, camera_id)) and caller.sees(camera.site):
        return camera.site
    if segment := newest_segment(session, camera_id, caller.limit(SegmentRow.site)):
        return segment.site
    raise HTTPException(404, "There is no such camera.")


def _segments(gateway: Gateway, caller: Caller, id: str, period: Period) -> tuple[str, Sequence[Row[Any]]]:
    wanted = overlapping(id, period.since_s, period.until_s), caller.limit(SegmentRow.site)
    with gateway.database.read() as session:
        query = select(*SegmentRow.__table__.columns).where(*wanted).order_by(SegmentRow.start_s)
        return site_of(session, caller, id), session.execute(query).all()


def _recorded(gateway: Gateway, caller: Caller, id: str, period: Period) -> list[Row[Any]]:
    if rows := [row for row in _segments(gateway, caller, id, period)[1] if row.key]:
        return rows
    raise HTTPException(404, "Nothing was recorded in that time.")


def _spans(rows: Iterable[Row[Any]]) -> list[Span]:
    spans: list[list[float]] = []
    for row in rows:
        if spans and row.start_s - spans[-1][1] < _UNNOTICED_GAP_S:
            spans[-1][1] = max(spans[-1][1], row.end_s)
        else:
            spans.append([row.start_s, row.end_s])
    return [Span(since=utc(start_s), until=utc(end_s)) for start_s, end_s in spans]


def _read(gateway: Gateway, row: Row[Any]) -> PacketBatch:
    """Empty if its file is lost or damaged, and from then on it is a gap."""
    content = gateway.evidence.read(row.key) if gateway.evidence.find(row.key) else b""
    batch = read_segment(content, VideoFormat.FromString(row.format), row.start_s)
    if not batch.packets:
        with gateway.database.write() as session:
            # Retention may just have deleted both. If a volume is only away, the file is found again later.
            lost = session.scalar(delete(SegmentRow).filter_by(key=row.key).returning(SegmentRow.key))
        if lost:
            log.error("a recording has gone from its storage, or is damaged", file=lost)
            gateway.retention.loss = f"Recordings of the camera {row.camera_id} are no longer there, or are damaged."
    return batch


@router.get("")
def get_recording(gateway: Gate, caller: Viewer, id: str, period: Asked) -> RecordingView:
    """What is recorded of up to 8 days. The last 10 s or so are still being written."""
    site, rows = _segments(gateway, caller, id, period)
    return RecordingView(
        site=site,
        recorded=_spans(row for row in rows if row.key),
        activity=_spans(row for row in rows if row.moving),
        quiet=_spans(row for row in rows if not row.key),
        size_bytes=sum(row.size_bytes for row in rows),
    )


@router.get("/playlist.m3u8", response_class=Response, responses={200: {"content": {_PLAYLIST: {}}}})
def get_playlist(
    gateway: Gate, caller: Viewer, id: str, period: Asked, blur: Blur = False, hevc: Hevc = False
) -> Response:
    """HLS, with the time of each segment. Gaps are passed over."""
    rows = _recorded(gateway, caller, id, period)
    longest_s = math.ceil(max(row.end_s - row.start_s for row in rows))
    lines = ["#EXTM3U", "#EXT-X-VERSION:3", "#EXT-X-PLAYLIST-TYPE:VOD", f"#EXT-X-TARGETDURATION:{longest_s}"]
    query = urlencode({"blur": blur, "hevc": hevc}).lower()
    for before, row in zip([rows[0], *rows], rows, strict=False):
        if before is not row and (abs(row.start_s - before.end_s) > _JOINED_S or row.format != before.format):
            lines.append("#EXT-X-DISCONTINUITY")
        lines.append(f"#EXT-X-PROGRAM-DATE-TIME:{utc(row.start_s).isoformat(timespec='milliseconds')}")
        lines += [f"#EXTINF:{row.end_s - row.start_s:.3f},", f"{round(row.start_s * 1000)}.ts?{query}"]
    return Response("\n".join([*lines, "#EXT-X-ENDLIST", ""]), media_type=_PLAYLIST)


@router.get("/{start_ms:int}.ts", response_class=Response, responses={200: {"content": {"video/mp2t": {}}}})
def get_segment(
    gateway: Gate,
    caller: Viewer,
    request: Request,
    id: str,
    start_ms: Annotated[int, Path(ge=0, lt=LAST_TIME_S * 999)],
    blur: Blur = False,
    hevc: Hevc = False,
) -> Response:
    """One segment of a playlist. 410 once it is deleted."""
    start_s = start_ms / 1000
    rows = _segments(gateway, caller, id, Period(start_s, start_s + _JOINED_S))[1]
    row = next((row for row in rows if row.key and round(row.start_s * 1000) == start_ms), None)
    if row is None or not (batch := _read(gateway, row)).packets:
        raise HTTPException(410, "This part of the recording is not there.")
    detail = f"{utc(start_s):%Y-%m-%dT%H:%MZ}{', blurred' if blur else ''}"
    audit.record_once(gateway.database, caller, "recording.view", id, row.site, detail)

    def chunks() -> Generator[bytes, None, None]:
        yield_to_analysis(CONVERTING)
        batches = converting(gateway, [batch], blur) if blur or not is_playable(batch.format, hevc) else [batch]
        yield from muxed(batches, "mpegts", origin_s=(start_s // _TS_PERIOD_S - 1) * _TS_PERIOD_S)

    return VideoStream(request, chunks(), "video/mp2t")


def _joined(gateway: Gateway, rows: list[Row[Any]], period: Period) -> Iterator[PacketBatch]:
    """From the key frame before the period. Each gap is closed, by moving what follows it back."""
    shift_s, end_s = 0.0, rows[0].start_s
    for row in rows:
        batch = _read(gateway, row)
        packets = batch.packets
        del packets[
            : max((at for at, one in enumerate(packets) if one.key and one.time_s <= period.since_s), default=0)
        ]
        del packets[max((at + 1 for at, one in enumerate(packets) if one.time_s <= period.until_s), default=0) :]
        shift_s, end_s = shift_s + row.start_s - end_s, row.end_s
        for packet in packets:
            packet.time_s -= shift_s
            packet.decode_s -= shift_s
        yield batch


@router.get("/export.mp4", response_class=Response, responses={200: {"content": {"video/mp4": {}}}})
def export_recording(
    gateway: Gate, caller: Viewer, request: Request, id: str, period: Asked, blur: Blur = False, hevc: Hevc = False
) -> Response:
    """One MP4, without the gaps. It holds the camera's own packets where it can, from the key frame before `since`."""
    rows = _recorded(gateway, caller, id, period)
    with gateway.database.write() as session:
        for site in sorted({row.site for row in rows}):
            audit.record(session, caller, "recording.export", id, site, f"{period}{', blurred' if blur else ''}")
    is_uniform = len({row.format for row in rows}) == 1
    is_copied = is_uniform and not blur and is_playable(VideoFormat.FromString(rows[0].format), hevc)

    def chunks() -> Generator[bytes, None, None]:
        yield_to_analysis(CONVERTING)
        batches = _joined(gateway, rows, period)
        batches = batches if is_copied else converting(gateway, batches, blur, period.since_s)
        yield from muxed(batches, "mp4", {"title": f"{id}, {period}"})

    suffix = "_blurred.mp4" if blur else ".mp4"
    name = Places(gateway, caller, id).file_name(id, rows[0].site, period.since_s, "recording", suffix)
    return VideoStream(request, chunks(), "video/mp4", named(name))
