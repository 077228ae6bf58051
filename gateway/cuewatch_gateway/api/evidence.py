"""Incidents' pictures and clips."""

import tempfile
import time
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse

from cuewatch_gateway.api.access import Gate, Viewer, find
from cuewatch_gateway.api.cameras import JPEG
from cuewatch_gateway.api.limits import Slots
from cuewatch_gateway.auth.caller import Caller
from cuewatch_gateway.blur import blur_clip, blur_picture
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.retention import Storage
from cuewatch_gateway.store import audit
from cuewatch_gateway.store.evidence import BLURRED_CLIP, evidence_file, save_evidence
from cuewatch_gateway.store.incidents import incident_view
from cuewatch_gateway.store.tables import EvidenceRow, IncidentRow

router = APIRouter(tags=["evidence"])

Blur = Annotated[bool, Query(description="Blur the head of each person that the detector finds.")]
_blurs = Slots(4, "blurred exports")


def _viewed(gateway: Gateway, caller: Caller, id: str, kind: str, blurred: bool) -> Path:
    with gateway.database.read() as session:
        incident = find(session, caller, IncidentRow, id)
        path = evidence_file(session, gateway.evidence_dir, id, kind)
        if path is None:
            state = getattr(incident_view(session, incident), kind)
            if state in ("pending", "missing"):
                raise HTTPException(404, f"The {kind} is {state}.")
            raise HTTPException(410, f"The {kind} has been deleted.")
    audit.record_viewing(gateway.database, caller, f"{kind}.view", incident, blurred)
    return path


def blurred_clip(gateway: Gateway, incident_id: str, clip: Path) -> Path:
    """Made once, and deleted with the original."""
    with gateway.database.read() as session:
        if made := evidence_file(session, gateway.evidence_dir, incident_id, BLURRED_CLIP):
            return made
    with tempfile.TemporaryDirectory(dir=gateway.evidence_dir) as folder:
        draft = Path(folder, "blurred.mp4")
        blur_clip(clip, draft, gateway.analyst.find_persons)
        with gateway.database.write() as session:
            original = session.get(EvidenceRow, (incident_id, "clip"))
            if original is None or original.key is None:
                raise HTTPException(410, "The clip has been deleted.")
            key = f"{original.key}.blurred.mp4"
            copy = EvidenceRow(
                incident_id=incident_id, kind=BLURRED_CLIP, state=original.state, key=key, stored_s=original.stored_s
            )
            save_evidence(session, gateway.evidence_dir, copy)
            return draft.replace(gateway.evidence_dir / key)


@router.get("/v1/incidents/{id}/picture", response_class=Response, responses=JPEG)
def get_picture(gateway: Gate, caller: Viewer, id: str, blur: Blur = False) -> Response:
    """The picture at the peak. 404 while it is pending or missing, 410 once it is deleted."""
    jpeg = _viewed(gateway, caller, id, "picture", blur).read_bytes()
    if blur:
        with _blurs.take():
            jpeg = blur_picture(jpeg, gateway.analyst.find_persons)
    return Response(jpeg, media_type="image/jpeg")


@router.get("/v1/incidents/{id}/clip", response_class=Response, responses={200: {"content": {"video/mp4": {}}}})
def get_clip(gateway: Gate, caller: Viewer, id: str, blur: Blur = False) -> Response:
    """H.264 MP4, with range requests. 404 while it is pending or missing, 410 once it is deleted."""
    path = _viewed(gateway, caller, id, "clip", blur)
    if blur:
        with _blurs.take():
            path = blurred_clip(gateway, id, path)
    return FileResponse(path, media_type="video/mp4", filename=f"{id}.mp4", content_disposition_type="inline")


@router.get("/v1/storage")
def get_storage(gateway: Gate, _: Viewer) -> Storage:
    """How much room evidence takes."""
    return gateway.retention.storage(time.time())
