"""Snoozes silence alerts and the console's sound. Incidents are recorded all the same."""

from sqlalchemy import ColumnElement, SQLColumnExpression, exists, func

from cuewatch_gateway.store.tables import SnoozeRow

_Value = str | SQLColumnExpression[str]


def snoozed(site: _Value, camera_id: _Value, kind: _Value, now_s: float) -> ColumnElement[bool]:
    """Takes values, or the columns of the query that it filters."""
    wanted = ((SnoozeRow.site, site), (SnoozeRow.camera_id, camera_id), (SnoozeRow.kind, kind))
    return exists().where(SnoozeRow.until_s > now_s, *(func.coalesce(ours, value) == value for ours, value in wanted))
