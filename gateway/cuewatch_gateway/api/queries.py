"""Refuses query parameters that would be ignored, since a mistyped filter would return everything."""

from typing import Any, get_args, get_origin

from fastapi import HTTPException, Request, params
from fastapi.dependencies.utils import get_flat_params


def _is_list(annotation: Any) -> bool:
    return get_origin(annotation) in (list, set, tuple) or any(map(_is_list, get_args(annotation)))


async def refuse_unknown_parameters(request: Request) -> None:
    if not request.query_params:
        return
    fields = get_flat_params(request.scope["route"].dependant)
    known = {field.alias: field.field_info for field in fields if isinstance(field.field_info, params.Query)}
    for name in request.query_params:
        if name not in known:
            others = f"known: {', '.join(sorted(known))}" if known else "this call takes none"
            raise HTTPException(422, f"{name[:64]}: unknown query parameter ({others})")
        if len(set(request.query_params.getlist(name))) > 1 and not _is_list(known[name].annotation):
            raise HTTPException(422, f"{name}: this query parameter takes one value, and was given several")
        # Postgres refuses it too, but by then an export has begun its answer.
        if any("\0" in value for value in request.query_params.getlist(name)):
            raise HTTPException(422, f"{name}: it holds a NUL character")
