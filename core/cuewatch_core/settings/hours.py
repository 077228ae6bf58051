"""Active hours, written as `22:00-06:00`, `mon-fri 08:00-18:00` or `sat,sun`."""

import re
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field

from cuewatch_core.settings.base import OneOrMany

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY_MINUTES = 24 * 60
_DAY_RANGE = rf"(?:{'|'.join(_DAYS)})(?:-(?:{'|'.join(_DAYS)}))?"
_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d"
_PERIOD = re.compile(rf"(?P<days>{_DAY_RANGE}(?:,{_DAY_RANGE})*)?(?:(?P<start>{_CLOCK})-(?P<end>{_CLOCK}|24:00))?")


@dataclass(frozen=True)
class _Period:
    weekdays: frozenset[int]
    start_minute: int
    end_minute: int

    def holds(self, moment: datetime) -> bool:
        minute, weekday = moment.hour * 60 + moment.minute, moment.weekday()
        if self.start_minute < self.end_minute:
            return weekday in self.weekdays and self.start_minute <= minute < self.end_minute
        # A period that crosses midnight belongs to the day on which it starts.
        if minute >= self.start_minute:
            return weekday in self.weekdays
        return minute < self.end_minute and (weekday - 1) % 7 in self.weekdays


def _minutes(clock: str) -> int:
    hours, minutes = clock.split(":")
    return int(hours) * 60 + int(minutes)


@lru_cache(maxsize=4096)
def _parse(text: str) -> _Period:
    match = _PERIOD.fullmatch("".join(text.lower().replace("\N{EN DASH}", "-").split()))
    if match is None or not match[0]:
        raise ValueError(f"'{text}' is not a period such as '22:00-06:00', 'mon-fri 08:00-18:00' or 'sat,sun'")
    weekdays: set[int] = set()
    for days in (match["days"] or "mon-sun").split(","):
        first, last = _DAYS.index(days[:3]), _DAYS.index(days[-3:])
        weekdays.update((first + offset) % 7 for offset in range((last - first) % 7 + 1))
    if match["start"] is None:
        return _Period(frozenset(weekdays), 0, _DAY_MINUTES)
    return _Period(frozenset(weekdays), _minutes(match["start"]), _minutes(match["end"]))


def _checked(periods: tuple[str, ...]) -> tuple[str, ...]:
    for period in periods:
        _parse(period)
    return periods


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is not a time zone such as 'Europe/Paris'") from None
    return name


Hours = Annotated[tuple[str, ...], Field(max_length=32), OneOrMany, AfterValidator(_checked)]
"""One period or a list of them. None at all means always."""
TimeZone = Annotated[str, AfterValidator(_known_zone)]


def is_active(hours: Hours, unix_s: float, timezone: str) -> bool:
    if not hours:
        return True
    moment = datetime.fromtimestamp(unix_s, ZoneInfo(timezone))
    return any(_parse(period).holds(moment) for period in hours)
