"""Cursor paging. A cursor is the sort key of the last item, so a late page costs no more than the first."""

import base64
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Generic, TypeVar

from fastapi import Depends, HTTPException, Query
from pydantic import AfterValidator, Field, FiniteFloat, TypeAdapter
from pydantic_core import from_json, to_json
from sqlalchemy import Row, Select, SQLColumnExpression, tuple_
from sqlalchemy.orm import Session

from cuewatch_gateway.views import View

MAX_PAGE = 500
_KEY_PARTS: dict[type, TypeAdapter[Any]] = {
    str: TypeAdapter(str),
    float: TypeAdapter(FiniteFloat),
    int: TypeAdapter(Annotated[int, Field(ge=0, lt=2**63)]),
}
Item = TypeVar("Item")
Limit = Annotated[int, Query(ge=1, le=MAX_PAGE, description="Items on a page.")]
Moment = Annotated[datetime, AfterValidator(lambda moment: moment if moment.tzinfo else moment.replace(tzinfo=UTC))]
"""A time in a query. Without an offset it is UTC."""


class Page(View, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = None
    """Send it as `cursor` for the next page. Null on the last."""


class Pager:
    def __init__(
        self,
        limit: Limit = 50,
        cursor: Annotated[str | None, Query(max_length=1024, description="A page's `next_cursor`.")] = None,
    ) -> None:
        self._limit = limit
        self._cursor = cursor

    def fetch(
        self, session: Session, query: Select[Any], *key: SQLColumnExpression[Any], descending: bool = False
    ) -> tuple[Sequence[Row[Any]], str | None]:
        """One page of rows, ordered by the unique `key`, and the cursor of the next."""
        if self._cursor:
            last = _decoded(self._cursor, key)
            query = query.where(tuple_(*key) < last if descending else tuple_(*key) > last)
        query = query.add_columns(*(part.label(f"key_{index}") for index, part in enumerate(key)))
        order = [part.desc() if descending else part.asc() for part in key]
        rows = session.execute(query.order_by(*order).limit(self._limit + 1)).all()
        if len(rows) <= self._limit:
            return rows, None
        return rows[:-1], base64.urlsafe_b64encode(to_json(rows[-2][-len(key) :])).decode()


def _decoded(cursor: str, key: Sequence[SQLColumnExpression[Any]]) -> tuple[Any, ...]:
    try:
        values = from_json(base64.urlsafe_b64decode(cursor))
        kinds = (_KEY_PARTS[part.label(None).type.python_type] for part in key)
        return tuple(kind.validate_python(value) for kind, value in zip(kinds, values, strict=True))
    except (ValueError, TypeError):
        raise HTTPException(422, "cursor: it is not from this list") from None


Paging = Annotated[Pager, Depends()]
