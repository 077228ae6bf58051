"""Writes each incident's picture at once, and its clip when enough has happened. A dismissal gets a picture."""

from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
import structlog

from cuewatch_core.evidence_store import DISMISSED_PICTURE
from cuewatch_core.messages import HEARTBEAT_S, STEP_S, Frame
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Rules
from cuewatch_core.v1 import incidents_pb2 as pb
from cuewatch_core.v1.cameras_pb2 import CameraConfig
from cuewatch_services.ingest.annotate import annotated
from cuewatch_services.ingest.clip_queue import ClipQueue
from cuewatch_services.ingest.clips import write_clip
from cuewatch_services.ingest.packet_buffer import KEPT_S, GroupOfPictures, PacketBuffer
from cuewatch_services.ingest.transcoding import Transcoder

MARGIN_S = 5.0
# Analysis can lag the buffer by a few seconds, and the clip's start must still be on it.
LONGEST_CLIP_S = KEPT_S - 10.0
_PICTURES_KEPT_S = 8.0
_STALE_PICTURE_S = 15.0
"""A sensor can open an incident long after its camera was lost."""

Shown = TypeVar("Shown")
log = structlog.get_logger()


def picture_of_step(pictures: Mapping[float, Shown], time_s: float) -> Shown | None:
    """The last picture that the step of this time had seen. A still camera's step may have had none of its own."""
    seen = [seen_s for seen_s in pictures if time_s - 2 * HEARTBEAT_S < seen_s < time_s + STEP_S / 2]
    return pictures[max(seen)] if seen else None


@dataclass
class _Case:
    incident: pb.Incident
    peak_s: float | None = None
    pictured_score: float = -1.0
    clipped: bool = False


@dataclass
class _Camera:
    buffer: PacketBuffer
    rules: Rules = field(default_factory=Rules)
    pictures: deque[tuple[float, np.ndarray]] = field(default_factory=lambda: deque(maxlen=16))
    cases: dict[str, _Case] = field(default_factory=dict)
    transcoder: Transcoder = field(default_factory=Transcoder)
    dismissed_s: dict[tuple[str, str, str], float] = field(default_factory=dict)
    """For each danger, the moment of the last dismissal that was pictured."""
    first_s: float | None = None
    now_s: float = 0.0
    still: bool = False


class EvidenceService:
    consumes: tuple[type, ...] = (CameraConfig, Frame, pb.Incident, pb.Dismissal)

    def __init__(self, folder: Path, *, is_live: bool = True) -> None:
        self._folder = folder
        self._cameras: dict[str, _Camera] = {}
        self._clips = ClipQueue(can_wait=not is_live)

    def attach(self, camera_id: str, buffer: PacketBuffer) -> None:
        self._cameras[camera_id] = _Camera(buffer)

    def picture_at(self, camera_id: str, time_s: float) -> np.ndarray | None:
        """Only the last few seconds are at hand. Any thread may ask."""
        camera = self._cameras.get(camera_id)
        return picture_of_step(dict(camera.pictures.copy()), time_s) if camera else None

    def handle(self, message: CameraConfig | Frame | pb.Incident | pb.Dismissal) -> Iterator[pb.Evidence]:
        camera = self._cameras.get(message.camera_id)
        if camera is None:
            return
        if isinstance(message, CameraConfig):
            if message.removed:
                self._cut_due_clips(self._cameras.pop(message.camera_id), ended=True)
            else:
                camera.rules = Rules.model_validate_json(message.rules_json)
        elif isinstance(message, Frame):
            camera.now_s, camera.still = message.time_s, message.still
            camera.first_s = message.time_s if camera.first_s is None else camera.first_s
            if message.rgb is not None and message.closes_step:
                camera.pictures.append((message.time_s, message.rgb))
                # A still camera's pictures come seconds apart, and would otherwise be kept for a minute.
                while len(camera.pictures) > 2 and camera.pictures[0][0] < message.time_s - _PICTURES_KEPT_S:
                    camera.pictures.popleft()
            self._cut_due_clips(camera, ended=False)
        elif isinstance(message, pb.Dismissal):
            yield from self._picture_dismissal(camera, message)
        else:
            case = camera.cases.setdefault(message.id, _Case(message, clipped=camera.still))
            case.incident = message
            score = next((cue.score for cue in message.cues if cue.name == message.kind), 0.0)
            # Context alone can raise the peak, as suspicion does until an intruder has all but left the picture.
            if case.peak_s != message.peak_s and score > case.pictured_score and not message.was_dismissed:
                picture = self._write_picture(camera, message)
                case.pictured_score = score if picture.key else case.pictured_score
                yield picture
            case.peak_s = message.peak_s
        yield from self.finished_clips()

    def finished_clips(self) -> Iterator[pb.Evidence]:
        return self._clips.finished()

    def flush(self) -> Iterator[pb.Evidence]:
        while self._cameras:
            self._cut_due_clips(self._cameras.popitem()[1], ended=True)
        self._clips.close()
        yield from self.finished_clips()

    def _write_picture(self, camera: _Camera, incident: pb.Incident) -> pb.Evidence:
        evidence = _missing(incident, pb.EVIDENCE_KIND_PICTURE)
        # After a hand-over between replicas, a peak can lie before anything that this one saw.
        if camera.pictures and (camera.first_s or 0.0) <= incident.peak_s <= camera.pictures[-1][0] + _STALE_PICTURE_S:
            _, rgb = min(camera.pictures, key=lambda picture: abs(picture[0] - incident.peak_s))
            self._save(evidence, f"{incident.id}.jpg", rgb, incident, camera.rules)
        return evidence

    def _picture_dismissal(self, camera: _Camera, dismissal: pb.Dismissal) -> Iterator[pb.Evidence]:
        danger = dismissal.kind, dismissal.zone, dismissal.prompt
        if dismissal.state == pb.DISMISSAL_STATE_WITHDRAWN or dismissal.peak_s <= camera.dismissed_s.get(danger, -1):
            return
        camera.dismissed_s[danger] = dismissal.peak_s
        evidence = _missing(dismissal, pb.EVIDENCE_KIND_DISMISSED_PICTURE)
        if (rgb := picture_of_step(dict(camera.pictures), dismissal.peak_s)) is not None:
            self._save(evidence, f"{dismissal.id}{DISMISSED_PICTURE}", rgb, dismissal, camera.rules)
        yield evidence

    def _save(
        self, evidence: pb.Evidence, key: str, rgb: np.ndarray, record: pb.Incident | pb.Dismissal, rules: Rules
    ) -> None:
        draft = self._folder / f"{key}.partial"
        try:
            self._make_folder()
            draft.write_bytes(to_jpeg(annotated(rgb, record, rules)))
            evidence.key, evidence.state = draft.replace(draft.with_suffix("")).name, pb.EVIDENCE_STATE_READY
        except Exception as error:
            _give_up(draft, error)

    def _cut_due_clips(self, camera: _Camera, *, ended: bool) -> None:
        for case in list(camera.cases.values()):
            incident = case.incident
            # A sensor's time is the gateway's, and the camera's can be some seconds behind that.
            lead_s = 2 * MARGIN_S if incident.sensor else MARGIN_S
            start_s = max(incident.start_s - lead_s, camera.first_s or 0.0)
            over = incident.state != pb.INCIDENT_STATE_OPEN
            whole = ended or (over and camera.now_s >= incident.end_s + MARGIN_S)
            if not case.clipped and (whole or camera.now_s >= start_s + LONGEST_CLIP_S):
                case.clipped = True
                end_s = incident.end_s + MARGIN_S if whole else camera.now_s
                groups = camera.buffer.between(start_s, end_s)
                cut = (groups, start_s, end_s, camera.buffer.quarter_turns)
                self._clips.add(groups, partial(self._write_clip, incident, *cut, whole, camera.transcoder))
                if all(other.clipped for other in camera.cases.values()):
                    # No other clip can share what it keeps.
                    camera.transcoder = Transcoder()
            if over and case.clipped:
                del camera.cases[incident.id]

    def _write_clip(
        self,
        incident: pb.Incident,
        groups: list[GroupOfPictures],
        start_s: float,
        end_s: float,
        quarter_turns: int,
        whole: bool,
        transcoder: Transcoder,
        must_hurry: bool,
    ) -> pb.Evidence:
        evidence = _missing(incident, pb.EVIDENCE_KIND_CLIP)
        draft = self._folder / f"{incident.id}.mp4.partial"
        try:
            self._make_folder()
            first_s = write_clip(groups, start_s, end_s, quarter_turns, draft, transcoder, must_hurry=must_hurry)
            if first_s is not None:
                evidence.key = draft.replace(draft.with_suffix("")).name
                if is_thinned := start_s < transcoder.thinned_until_s:
                    log.warning("clips are made too slowly, so this one has only key frames", file=evidence.key)
                whole = whole and first_s <= incident.start_s + 0.1 and not is_thinned
                evidence.state = pb.EVIDENCE_STATE_READY if whole else pb.EVIDENCE_STATE_PARTIAL
        except Exception as error:
            _give_up(draft, error)
        return evidence

    def _make_folder(self) -> None:
        """It may have been removed."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _missing(record: pb.Incident | pb.Dismissal, kind: pb.EvidenceKind) -> pb.Evidence:
    return pb.Evidence(incident_id=record.id, camera_id=record.camera_id, kind=kind, state=pb.EVIDENCE_STATE_MISSING)


def _give_up(draft: Path, error: Exception) -> None:
    """Neither a bad disk nor a bad stream may stop incidents, or the evidence of others."""
    log.error("evidence not written", file=draft.stem, cause=getattr(error, "strerror", None) or repr(error))
    with suppress(OSError):
        draft.unlink()
