"""Opens, updates and ends one camera's incidents, so that one event makes one incident."""

import uuid
from collections.abc import Iterator
from dataclasses import dataclass

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK
from cuewatch_core.v1.incidents_pb2 import (
    INCIDENT_STATE_CLOSED,
    INCIDENT_STATE_INTERRUPTED,
    INCIDENT_STATE_OPEN,
    Incident,
    IncidentState,
)
from cuewatch_services.discriminator.assessment import Assessment
from cuewatch_services.discriminator.stored import StoredIncident
from cuewatch_services.discriminator.summary import summarise

CALM_TO_CLOSE_S = 5.0
BLIND_TO_INTERRUPT_S = 60.0
_REFRESH_S = 10.0
_NOTABLE_INTERACTION = 0.01


@dataclass
class IncidentTracker:
    open: StoredIncident | None = None
    calm_since_s: float | None = None
    blind_since_s: float | None = None
    """Calm does not clear it, or a cue that comes and goes would keep an incident open for ever."""
    step_s: float = 0.0
    published_s: float = 0.0

    def update(self, assessment: Assessment, camera_id: str, site: str) -> Iterator[Incident]:
        """Snapshots, if there is news."""
        time_s, risk = assessment.step.time_s, assessment.risk
        if time_s - self.step_s >= BLIND_TO_INTERRUPT_S:
            yield from self.end(INCIDENT_STATE_INTERRUPTED)
        self.step_s = time_s
        if self.open is None and risk is not None and risk >= HIGH_RISK:
            # The same footage gives the same id, so replaying it after a crash doubles nothing.
            name = f"cuewatch:{camera_id}:{time_s:.3f}" + (":last" if assessment.step.last else "")
            incident_id = uuid.uuid5(uuid.NAMESPACE_URL, name)
            self.open = Incident(id=str(incident_id), camera_id=camera_id, site=site, start_s=time_s)
        if self.open is not None:
            yield from self._advance(self.open, assessment)

    def end(self, state: IncidentState = INCIDENT_STATE_CLOSED) -> Iterator[Incident]:
        incident, self.open = self.open, None
        if incident is not None:
            yield _snapshot(incident, state)

    def _advance(self, incident: Incident, assessment: Assessment) -> Iterator[Incident]:
        step, risk, news = assessment.step, assessment.risk, False
        if risk is not None and _goes_on(incident, assessment, risk):
            self.calm_since_s = self.blind_since_s = None
            incident.end_s = step.time_s
            news = _absorb(incident, assessment, risk)
        elif risk is None or any(step.lacks(name) for name in incident.dangers):
            self.calm_since_s = None
            self.blind_since_s = step.time_s if self.blind_since_s is None else self.blind_since_s
            if step.time_s - self.blind_since_s >= BLIND_TO_INTERRUPT_S:
                yield from self.end(INCIDENT_STATE_INTERRUPTED)
        else:
            self.calm_since_s = step.time_s if self.calm_since_s is None else self.calm_since_s
            if step.time_s - self.calm_since_s >= CALM_TO_CLOSE_S:
                yield from self.end()
        if step.last:
            yield from self.end()
        elif self.open is not None and (news or step.time_s - self.published_s >= _REFRESH_S):
            self.published_s = step.time_s
            yield _snapshot(incident, INCIDENT_STATE_OPEN)


def _goes_on(incident: Incident, assessment: Assessment, risk: float) -> bool:
    """Suspicion fades over a minute, so it holds an incident open only as one of its dangers."""
    if MEDIUM_RISK <= risk < HIGH_RISK and "suspicion" not in incident.dangers:
        risk = assessment.risk_without("suspicion")
    return risk >= MEDIUM_RISK


def _absorb(incident: Incident, assessment: Assessment, risk: float) -> bool:
    """Take in a new peak or a further danger, and say whether there was one."""
    step, dangers, known = assessment.step, assessment.dangers(), len(incident.dangers)
    if is_peak := risk > incident.peak_risk:
        _record_peak(incident, assessment, risk)
        dangers.insert(0, incident.kind)
    for name in dangers:
        if name not in incident.dangers:
            incident.dangers.append(name)
            incident.moments.add(joined_s=step.time_s)
    for name, moment in zip(incident.dangers, incident.moments, strict=True):
        if name in step.cues and step.cues[name].score > moment.cue.score:
            moment.strongest_s = step.time_s
            moment.cue.CopyFrom(step.cues[name])
    return is_peak or len(incident.dangers) > known


def _record_peak(incident: Incident, assessment: Assessment, risk: float) -> None:
    explanation, cues = assessment.explain(), assessment.step.cues
    incident.peak_risk, incident.peak_s, incident.baseline = risk, assessment.step.time_s, explanation.baseline
    incident.kind = next(name for name in explanation.contributions if name in cues)
    incident.summary = summarise(explanation.contributions, cues, assessment.dangers())
    incident.contributions.clear()
    incident.contributions.update(explanation.contributions)
    del incident.cues[:], incident.interactions[:]
    incident.cues.extend(cues[name] for name in explanation.contributions if name in cues)
    for (first, second), value in explanation.interactions.items():
        if abs(value) >= _NOTABLE_INTERACTION:
            incident.interactions.add(first=first, second=second, value=value)


def _snapshot(incident: Incident, state: IncidentState) -> Incident:
    incident.revision += 1
    incident.state = state
    snapshot = Incident()
    snapshot.CopyFrom(incident)
    return snapshot
