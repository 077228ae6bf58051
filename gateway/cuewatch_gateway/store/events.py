"""The log behind `/v1/events`."""

import json
import time
from typing import Any

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from cuewatch_gateway.store.tables import EventRow


def publish(session: Session, type: str, site: str | None, data: BaseModel | dict[str, Any]) -> None:
    """Clients hear of it only once the transaction has committed."""
    text = data.model_dump_json() if isinstance(data, BaseModel) else json.dumps(data)
    session.add(EventRow(time_s=time.time(), type=type, site=site, data=text))


def newest_seq(session: Session) -> int:
    return session.scalar(select(func.max(EventRow.seq))) or 0


def can_resume(session: Session, seq: int) -> bool:
    """Whether the log still holds everything after `seq`."""
    oldest = session.scalar(select(func.min(EventRow.seq))) or 1
    return oldest - 1 <= seq <= newest_seq(session)
