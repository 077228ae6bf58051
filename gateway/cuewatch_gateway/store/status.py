"""Each camera's status and faults, and the recent stretches in which it was not fully watched."""

import time
from collections.abc import Iterable

from sqlalchemy.orm import Session

from cuewatch_gateway.store.cameras import announce_camera
from cuewatch_gateway.store.tables import CameraRow

BLIND = ("offline", "frozen", "covered")
LOST = "lost"
"""The cause of a lapse in which the camera is blind. The other causes are the names of faults."""
_LAPSES_KEPT = 10

Lapse = tuple[float, float | None]
"""Its start, and its end if it has had one."""


def lapses_of(camera: CameraRow) -> dict[str, list[Lapse]]:
    """By cause, oldest first."""
    lapses = {cause: [(start_s, end_s) for start_s, end_s in kept] for cause, kept in camera.lapses.items()}
    if camera.status in BLIND:
        lapses.setdefault(LOST, [(camera.status_since_s, None)])
    return lapses


def change_status(session: Session, camera: CameraRow, status: str, faults: Iterable[str] = ()) -> None:
    names, now_s = sorted(set(faults)) if status == "degraded" else [], time.time()
    if (status, names) == (camera.status, camera.faults):
        return
    lapses, causes = lapses_of(camera), {LOST} if status in BLIND else set(names)
    for cause in causes | lapses.keys():
        kept = lapses.setdefault(cause, [])
        is_open = bool(kept) and kept[-1][1] is None
        if is_open and cause not in causes:
            kept[-1] = kept[-1][0], now_s
        elif cause in causes and not is_open:
            lapses[cause] = [*kept, (now_s, None)][-_LAPSES_KEPT:]
    if status != camera.status:
        camera.status_since_s = now_s
    camera.status, camera.faults, camera.lapses = status, names, lapses
    announce_camera(session, camera, "status")
