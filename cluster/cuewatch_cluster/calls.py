"""What the gRPC calls compute. Each builds services of its own, so no camera's state is touched."""

import tempfile
from collections.abc import Callable
from typing import Any

from pydantic import ValidationError

from cuewatch_cluster.fusion import cluster_fusion
from cuewatch_core.bus import LocalBus
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.errors import InputError
from cuewatch_core.messages import Message
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Rules, Settings
from cuewatch_core.settings.loading import describe
from cuewatch_core.v1.cues_pb2 import CUE_STATE_VALUE, Cue, CueReport
from cuewatch_core.v1.services_pb2 import ScoreCuesRequest
from cuewatch_services.detector.service import DetectorService
from cuewatch_services.discriminator.assessment import Assessment
from cuewatch_services.discriminator.join import Step
from cuewatch_services.ingest.media_file import open_media_file
from cuewatch_services.pipeline.wiring import build_service, camera_config

MAX_CLIP_S = 60
_CAMERA_ID = "call"


def read_cues(
    service: str, settings: Settings, networks: Networks, request: Any, is_wanted: Callable[[], bool]
) -> dict[str, Any]:
    """Work stops once the caller has gone, or its deadline has passed."""
    rules, peaks = _rules(settings, request.rules_json), dict[str, Cue]()

    def keep_peaks(message: Message) -> None:
        if isinstance(message, CueReport) and message.service == service:
            peaks.update({cue.name: cue for cue in message.cues if cue.score >= peaks.get(cue.name, cue).score})

    tracking = [] if service == DetectorService.name else [DetectorService(settings.detector, (), networks)]
    bus = LocalBus([*tracking, build_service(service, settings, networks)], keep_peaks)
    bus.publish(camera_config(_CAMERA_ID, rules))
    with tempfile.NamedTemporaryFile(prefix="cuewatch-") as copy:
        copy.write(request.media)
        copy.flush()
        try:
            with open_media_file(copy.name) as recording:
                for frame in recording.frames(_CAMERA_ID, settings.ingest, rotate=rules.rotate):
                    if max(frame.time_s, recording.stated_duration_s or 0) > MAX_CLIP_S:
                        raise InputError(f"media: longer than {MAX_CLIP_S} s")
                    if not is_wanted():
                        break
                    bus.publish(frame)
        except InputError as error:
            raise InputError(str(error).replace(copy.name, "media")) from None
    return {"cues": peaks.values()}


def score_cues(
    settings: Settings, networks: Networks, request: ScoreCuesRequest, is_wanted: Callable[[], bool]
) -> dict[str, Any]:
    cues: dict[str, Cue] = {}
    for cue in request.cues:
        if cue.name not in cue_names() or cue.name in cues:
            raise InputError(f"cues: each of these may come once: {', '.join(cue_names())}")
        if not (0 <= cue.score <= 1 and 0 <= cue.threshold < 1):
            raise InputError(f"cues: {cue.name}: the score and the threshold lie between 0 and 1")
        cue.state = cue.state or CUE_STATE_VALUE
        cues[cue.name] = cue
    assessment = Assessment(Step(0.0, cues), _rules(settings, request.rules_json), cluster_fusion(settings, networks))
    explanation = assessment.explain()
    return {"risk": assessment.risk, "baseline": explanation.baseline, "contributions": explanation.contributions}


def _rules(settings: Settings, rules_json: str) -> Rules:
    try:
        return settings.defaults.overridden_by(Rules.model_validate_json(rules_json or "{}")).without_hours()
    except ValidationError as error:
        raise InputError(f"rules_json: {describe(error)}") from None
