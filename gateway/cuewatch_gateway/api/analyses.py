"""Scoring an uploaded clip or picture."""

import re
import shutil
import tempfile
from pathlib import Path

from anyio.to_thread import run_sync
from fastapi import APIRouter, HTTPException, Request
from starlette.datastructures import UploadFile

from cuewatch_core.errors import InputError
from cuewatch_core.results import ScanResult
from cuewatch_gateway.api.access import Gate, Operator
from cuewatch_gateway.api.limits import Slots
from cuewatch_gateway.ports import Analyst

router = APIRouter(tags=["analyses"])

_FORM = {"type": "object", "required": ["file"], "properties": {"file": {"type": "string", "format": "binary"}}}
_BODY = {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _FORM}}}}
_HOW_TO_SEND = "Send the clip or picture as the multipart field `file`."
_analyses = Slots(4, "analyses")


def _scan(analyst: Analyst, upload: UploadFile) -> ScanResult:
    name = upload.filename or "upload"
    suffix = re.search(r"\.[A-Za-z0-9]{1,8}\Z", name)
    with tempfile.NamedTemporaryFile(prefix="cuewatch-", suffix=suffix[0] if suffix else "") as copy:
        shutil.copyfileobj(upload.file, copy)
        copy.flush()
        try:
            result = analyst.scan(Path(copy.name))
        except InputError as error:
            raise InputError(str(error).replace(copy.name, name)) from None
    warnings = [warning.replace(copy.name, name) for warning in result.warnings]
    return ScanResult.model_validate(result.model_dump() | {"source": name, "warnings": warnings})


@router.post("/v1/analyses", openapi_extra=_BODY)
async def analyse_upload(gateway: Gate, _: Operator, request: Request) -> ScanResult:
    """Answer with the JSON of `cuewatch scan`. Nothing is stored, and no one is alerted. Operator."""
    if not request.headers.get("Content-Type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(422, _HOW_TO_SEND)
    # The form is read here, not by a parameter, so that a refusal comes before the upload.
    with _analyses.take():
        async with request.form(max_files=1, max_fields=8) as form:
            upload = form.get("file")
            if not isinstance(upload, UploadFile):
                raise HTTPException(422, _HOW_TO_SEND)
            return await run_sync(_scan, gateway.analyst, upload)
