"""For how long each camera was really watched, and by which cues. A rate of false incidents is divided by this."""

import threading
from collections.abc import Container
from typing import NamedTuple

from sqlalchemy import bindparam, case
from sqlalchemy.orm import Session

from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_core.watching import watched_between
from cuewatch_gateway.store.database import Database
from cuewatch_gateway.store.tables import WatchedRow

STEP_S = 900


class _Key(NamedTuple):
    camera_id: str
    time_s: float
    cues: str


class WatchedTime:
    """Adds up in memory until it is saved. What a failed save loses makes the time shorter, never longer."""

    def __init__(self) -> None:
        self._newest: dict[str, Risk] = {}
        self._unsaved: dict[_Key, tuple[float, float, float]] = {}
        self._lock = threading.Lock()

    def note(self, message: Risk) -> None:
        with self._lock:
            before, self._newest[message.camera_id] = self._newest.get(message.camera_id), message
            seconds, cues = watched_between(before, message)
            if seconds:
                key = _Key(message.camera_id, message.time_s // STEP_S * STEP_S, ",".join(sorted(cues)))
                so_far_s, from_s, until_s = self._unsaved.get(key, (0.0, message.time_s - seconds, 0.0))
                if message.time_s > until_s:
                    self._unsaved[key] = so_far_s + seconds, from_s, message.time_s

    def save(self, database: Database, session: Session, camera_ids: Container[str]) -> None:
        with self._lock:
            unsaved, self._unsaved = self._unsaved, {}
        rows = [
            key._asdict() | {"seconds": seconds, "from_s": from_s, "until_s": until_s}
            for key, (seconds, from_s, until_s) in sorted(unsaved.items())
            if key.camera_id in camera_ids
        ]
        if not rows:
            return
        insert = database.insert(WatchedRow)
        new = insert.excluded
        # Messages can be delivered again, so all that may overlap the time already counted is left out.
        overlap_s = WatchedRow.until_s - bindparam("from_s")
        fresh_s = new.seconds - case((overlap_s > 0, overlap_s), else_=0.0)
        added = {"seconds": WatchedRow.seconds + fresh_s, "until_s": new.until_s}
        upsert = insert.on_conflict_do_update(index_elements=_Key._fields, set_=added, where=fresh_s > 0)
        session.connection().execute(upsert, rows)
