"""What incidents and dismissals share: a run of steps that bridges short gaps, under an id that a replay repeats."""

import json
import uuid
from dataclasses import dataclass

from cuewatch_core.cue_kinds import cue_kinds
from cuewatch_core.faults import OVERLOADED
from cuewatch_services.discriminator.dangers import Danger
from cuewatch_services.discriminator.join import Step

CALM_TO_CLOSE_S = 5.0
BLIND_TO_INTERRUPT_S = 60.0
REFRESH_S = 10.0


def run_id(family: str, camera_id: str, step: Step, danger: Danger) -> str:
    """The same footage gives the same id, so replaying it after a crash doubles nothing."""
    name = json.dumps([family, camera_id, f"{step.time_s:.3f}", step.last, *danger])
    return str(uuid.uuid5(uuid.NAMESPACE_URL, name))


def _patience_s(step: Step, kind: str) -> float:
    """Even an overloaded camera's few pictures show a zone empty. Left open, its run would hide the next entry."""
    known = cue_kinds().get(kind)
    is_glimpsed = step.can_see and OVERLOADED.name in step.faults and known and known.split_by == "zone"
    return CALM_TO_CLOSE_S if is_glimpsed else BLIND_TO_INTERRUPT_S


@dataclass(kw_only=True)
class Run:
    published_s: float = 0.0
    calm_since_s: float | None = None
    blind_since_s: float | None = None
    """Calm does not clear it, or a cue that comes and goes would keep a run open for ever."""

    def go_on(self) -> None:
        self.calm_since_s = self.blind_since_s = None

    def ends_in_gap(self, step: Step, kind: str) -> bool:
        """Takes in a step without the danger. If that ends the run, `calm_since_s` says whether by calm."""
        if not step.can_see or step.lacks(kind):
            self.calm_since_s = None
            self.blind_since_s = step.time_s if self.blind_since_s is None else self.blind_since_s
            return step.time_s - self.blind_since_s >= _patience_s(step, kind)
        self.calm_since_s = step.time_s if self.calm_since_s is None else self.calm_since_s
        return step.time_s - self.calm_since_s >= CALM_TO_CLOSE_S
