"""Serves a stored file, or the part of it that a video player asks for."""

import re
from collections.abc import Iterator
from itertools import chain

from fastapi import HTTPException, Request
from fastapi.responses import StreamingResponse

from cuewatch_core.evidence_store import EvidenceStore, StoredFile

_CHUNK_BYTES = 1 << 20
_ONE_RANGE = re.compile(r"bytes=(?:(\d{1,18})-(\d{0,18})|-(\d{1,18}))")


def _chunks(store: EvidenceStore, key: str, span: range) -> Iterator[bytes]:
    for start in span[::_CHUNK_BYTES]:
        yield store.read(key, start, min(start + _CHUNK_BYTES, span.stop))


def file_response(request: Request, store: EvidenceStore, file: StoredFile, media_type: str) -> StreamingResponse:
    headers = {"Accept-Ranges": "bytes", "ETag": f'"{file.modified_s}-{file.size}"'}
    is_unchanged = request.headers.get("If-Range", headers["ETag"]) == headers["ETag"]
    part = _asked_span(request.headers.get("Range", ""), file.size) if is_unchanged else None
    if part:
        headers["Content-Range"] = f"bytes {part[0]}-{part[-1]}/{file.size}"
    span = part or range(file.size)
    headers["Content-Length"] = str(len(span))
    chunks = _chunks(store, file.key, span)
    # Once the status is sent, a failure can only cut the connection.
    first = next(chunks, b"")
    return StreamingResponse(chain([first], chunks), 206 if part else 200, headers, media_type)


def _asked_span(header: str, size: int) -> range | None:
    """None for all of it. HTTP lets us ignore a malformed range, and several at once."""
    asked = _ONE_RANGE.fullmatch(header)
    if asked is None:
        return None
    first, last, suffix = asked.groups()
    if suffix:
        span = range(max(0, size - int(suffix)), size)
    else:
        span = range(int(first), min(int(last) + 1, size) if last else size)
    if not span:
        raise HTTPException(416, "The range lies outside the file.", {"Content-Range": f"bytes */{size}"})
    return span
