"""Reports lost cameras, and their return, by comparing each camera's status with what each target was last told.

So an outage that began during a snooze, or outside a route's hours, is reported when these end.
"""

import uuid
from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import delete, exists, func, select
from sqlalchemy.orm import Session

from cuewatch_core.settings import Settings
from cuewatch_core.settings.alerts import OFFLINE
from cuewatch_gateway.alerts.routing import Place, routes_for
from cuewatch_gateway.alerts.wording import outage_alert
from cuewatch_gateway.store.risks import IS_SEEING
from cuewatch_gateway.store.tables import CameraRow, OutageRow, OutboxRow, SiteRow, SnoozeRow

_LOST = ("offline", "frozen", "covered")


class News(NamedTuple):
    target: str
    site: str
    lost: bool


def find_news(session: Session, settings: Settings, now_s: float) -> dict[News, list[CameraRow]]:
    told: defaultdict[str, set[str]] = defaultdict(set)
    for camera_id, target in session.execute(select(OutageRow.camera_id, OutageRow.target)):
        told[camera_id].add(target)
    # In the one query, because a thousand cameras can be lost at once.
    snoozed = exists().where(
        SnoozeRow.until_s > now_s,
        func.coalesce(SnoozeRow.site, CameraRow.site) == CameraRow.site,
        func.coalesce(SnoozeRow.camera_id, CameraRow.id) == CameraRow.id,
        func.coalesce(SnoozeRow.kind, OFFLINE) == OFFLINE,
    )
    back = IS_SEEING & CameraRow.id.in_(select(OutageRow.camera_id))
    concerned = (
        select(CameraRow, SiteRow)
        .join(SiteRow, SiteRow.id == CameraRow.site)
        .where((CameraRow.status.in_(_LOST) & ~snoozed) | back)
    )
    news: defaultdict[News, list[CameraRow]] = defaultdict(list)
    for camera, site in session.execute(concerned.order_by(CameraRow.id)):
        lost = camera.status in _LOST
        if lost:
            routes = routes_for(settings, Place.of(settings, camera, site), OFFLINE, now_s)
            targets = {target for route in routes for target in route.to} - told[camera.id]
        else:
            targets = told[camera.id] & settings.alerts.targets.keys()
        for target in targets:
            news[News(target, camera.site, lost)].append(camera)
    # A site's cameras are found lost some seconds apart, so the first to have waited takes the others along.
    settled_s = now_s - settings.alerts.offline_after_s
    return {key: cameras for key, cameras in news.items() if any(one.status_since_s <= settled_s for one in cameras)}


def report(session: Session, settings: Settings, now_s: float) -> None:
    for (target, site, lost), cameras in find_news(session, settings, now_s).items():
        ids = [camera.id for camera in cameras]
        if lost:
            session.add_all(OutageRow(camera_id=camera_id, target=target) for camera_id in ids)
        else:
            session.execute(delete(OutageRow).filter_by(target=target).where(OutageRow.camera_id.in_(ids)))
        whole_site = len(ids) == session.scalar(select(func.count()).where(CameraRow.site == site))
        place = Place.of(settings, cameras[0], session.get_one(SiteRow, site))
        alert = outage_alert(settings.alerts, place, cameras, lost, whole_site, now_s)
        session.add(
            OutboxRow(
                key=str(uuid.uuid4()),
                state="pending",
                target=target,
                site=site,
                camera_id=ids[0] if len(ids) == 1 else None,
                kinds=[OFFLINE],
                title=alert.title,
                content=alert.model_dump(mode="json"),
                created_s=now_s,
                due_s=now_s,
                released_s=now_s,
            )
        )


def forget_removed(session: Session) -> None:
    session.execute(delete(OutageRow).where(OutageRow.camera_id.not_in(select(CameraRow.id))))
