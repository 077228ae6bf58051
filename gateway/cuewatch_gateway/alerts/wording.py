"""What an alert says."""

from collections.abc import Sequence
from datetime import datetime
from typing import Literal
from urllib.parse import quote
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from cuewatch_core.settings.alerts import AlertSettings
from cuewatch_core.settings.root import DEFAULT_SITE
from cuewatch_gateway.alerts.routing import Place
from cuewatch_gateway.store.tables import CameraRow, IncidentRow
from cuewatch_gateway.views import IncidentView, utc

_KINDS = {"prompt": "watched-for thing", "anomaly": "unusual activity", "posture": "unusual posture"}
_LISTED_CAMERAS = 20


class Alert(BaseModel):
    """Also a webhook's body."""

    type: Literal["incident", "escalation", "offline", "online", "test"]
    time: datetime
    title: str
    text: str
    url: str | None = None
    site: str | None = None
    cameras: list[str] = []
    incident: IncidentView | None = None
    earlier_incidents: list[str] = []
    """Those that the cool-down held back, for which this alert also stands."""


def link(settings: AlertSettings, *path: str) -> str | None:
    page = "/".join(quote(part, safe="") for part in path)
    return f"{str(settings.console_url).rstrip('/')}/#/{page}" if settings.console_url else None


def local_time(moment: datetime, place: Place) -> str:
    return f"{moment.astimezone(ZoneInfo(place.timezone)):%a %d %b %H:%M:%S %Z}"


def one_line(text: str) -> str:
    """Names are users' text, and a title becomes a header."""
    return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())


def _where(place: Place) -> str:
    return place.camera_name if place.site_name == DEFAULT_SITE else f"{place.camera_name}, {place.site_name}"


def incident_title(place: Place, incident: IncidentRow | IncidentView, kinds: Sequence[str], escalated: bool) -> str:
    what = " and ".join(_KINDS.get(kind, kind) for kind in kinds).capitalize()
    if incident.prompt:
        what = f'Seen "{incident.prompt}"'
    elif incident.zone:
        what += f" in {incident.zone}"
    return one_line(f"{'Not acknowledged: ' if escalated else ''}{what} at {_where(place)}")


def incident_alert(
    settings: AlertSettings,
    place: Place,
    incident: IncidentView,
    kinds: Sequence[str],
    escalated: bool,
    earlier: list[str],
    now_s: float,
) -> Alert:
    lines = [
        one_line(incident.summary),
        f"Risk {incident.peak_risk:.1f} of 10. Began {local_time(incident.started_at, place)}"
        + (f", ended {local_time(incident.ended_at, place)}." if incident.ended_at else "."),
    ]
    if earlier:
        lines.append(f"{len(earlier)} more like it on this camera since the last alert.")
    return Alert(
        type="escalation" if escalated else "incident",
        time=utc(now_s),
        title=incident_title(place, incident, kinds, escalated),
        text="\n".join(lines),
        url=link(settings, "incidents", incident.id),
        site=place.site,
        cameras=[place.camera_id],
        incident=incident,
        earlier_incidents=earlier,
    )


def outage_alert(
    settings: AlertSettings, place: Place, cameras: Sequence[CameraRow], lost: bool, whole_site: bool, now_s: float
) -> Alert:
    """`place` is that of the first camera. They are all of one site."""
    statuses = {camera.status for camera in cameras}
    state = "back online" if not lost else statuses.pop() if len(statuses) == 1 else "unable to see"
    at_site = "" if place.site_name == DEFAULT_SITE else f" at {place.site_name}"
    if len(cameras) == 1:
        title = f"Camera {place.camera_name}{at_site} is {state}"
    else:
        title = f"{'All ' if whole_site else ''}{len(cameras)} cameras{at_site} are {state}"
    lines = [
        one_line(f"{camera.name or camera.id}: {camera.status} since {local_time(utc(camera.status_since_s), place)}.")
        for camera in cameras[:_LISTED_CAMERAS]
    ]
    if len(cameras) > _LISTED_CAMERAS:
        lines.append(f"And {len(cameras) - _LISTED_CAMERAS} more.")
    return Alert(
        type="offline" if lost else "online",
        time=utc(now_s),
        title=one_line(title),
        text="\n".join(lines),
        url=link(settings, "cameras", place.camera_id) if len(cameras) == 1 else link(settings),
        site=place.site,
        cameras=[camera.id for camera in cameras],
    )


def trial_alert(settings: AlertSettings, target: str, now_s: float) -> Alert:
    text = f"Alerts reach the target '{target}'. Nothing has happened."
    return Alert(type="test", time=utc(now_s), title="Test from Cuewatch", text=text, url=link(settings))
