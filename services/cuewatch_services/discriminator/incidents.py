"""Opens, updates and ends one camera's incidents, so that one event makes one incident."""

import uuid

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK
from cuewatch_core.v1.cues_pb2 import CUE_STATE_MISSING
from cuewatch_core.v1.incidents_pb2 import (
    INCIDENT_STATE_CLOSED,
    INCIDENT_STATE_INTERRUPTED,
    INCIDENT_STATE_OPEN,
    Incident,
    IncidentState,
)
from cuewatch_services.discriminator.assessment import Assessment
from cuewatch_services.discriminator.summary import summarise

CALM_TO_CLOSE_S = 5.0
BLIND_TO_INTERRUPT_S = 60.0
_REFRESH_S = 10.0


class IncidentTracker:
    def __init__(self, camera_id: str) -> None:
        self._camera_id = camera_id
        self._open: Incident | None = None
        self._calm_since_s: float | None = None
        self._seen_s = self._published_s = 0.0

    def update(self, assessment: Assessment, site: str) -> Incident | None:
        """A snapshot, if there is news."""
        step, risk = assessment.step, assessment.risk
        if self._open is None:
            if risk is None or risk < HIGH_RISK:
                return None
            # The same footage gives the same id, so replaying it after a crash doubles nothing.
            incident_id = uuid.uuid5(uuid.NAMESPACE_URL, f"cuewatch:{self._camera_id}:{step.time_s:.3f}")
            self._open = Incident(id=str(incident_id), camera_id=self._camera_id, site=site, start_s=step.time_s)
        incident, news = self._open, False
        if risk is not None and risk >= MEDIUM_RISK:
            self._calm_since_s, self._seen_s, incident.end_s = None, step.time_s, step.time_s
            news = _absorb(incident, assessment, risk)
        elif risk is None or any(
            name in step.cues and step.cues[name].state == CUE_STATE_MISSING for name in incident.dangers
        ):
            self._calm_since_s = None
            if step.time_s - self._seen_s >= BLIND_TO_INTERRUPT_S:
                return self.end(INCIDENT_STATE_INTERRUPTED)
        else:
            self._seen_s = step.time_s
            self._calm_since_s = step.time_s if self._calm_since_s is None else self._calm_since_s
            if step.time_s - self._calm_since_s >= CALM_TO_CLOSE_S:
                return self.end()
        if step.last:
            return self.end()
        if news or step.time_s - self._published_s >= _REFRESH_S:
            self._published_s = step.time_s
            return _snapshot(incident, INCIDENT_STATE_OPEN)
        return None

    def end(self, state: IncidentState = INCIDENT_STATE_CLOSED) -> Incident | None:
        incident, self._open = self._open, None
        return None if incident is None else _snapshot(incident, state)


def _absorb(incident: Incident, assessment: Assessment, risk: float) -> bool:
    """Take in a new peak or a further danger, and say whether there was one."""
    dangers = assessment.dangers()
    is_peak = risk > incident.peak_risk
    if is_peak:
        explanation, cues = assessment.explain(), assessment.step.cues
        incident.peak_risk, incident.peak_s, incident.baseline = risk, assessment.step.time_s, explanation.baseline
        incident.kind = next(iter(explanation.contributions))
        incident.summary = summarise(explanation.contributions, cues)
        incident.contributions.clear()
        incident.contributions.update(explanation.contributions)
        del incident.cues[:]
        incident.cues.extend(cues[name] for name in explanation.contributions)
        dangers.insert(0, incident.kind)
    joined = [name for name in dict.fromkeys(dangers) if name not in incident.dangers]
    incident.dangers.extend(joined)
    return is_peak or bool(joined)


def _snapshot(incident: Incident, state: IncidentState) -> Incident:
    incident.revision += 1
    incident.state = state
    snapshot = Incident()
    snapshot.CopyFrom(incident)
    return snapshot
