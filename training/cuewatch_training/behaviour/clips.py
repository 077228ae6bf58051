"""Labelled videos as the behaviour service describes them."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from cuewatch_core.digests import file_digest
from cuewatch_core.linear import LinearHead
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import BACKBONE, Describer, Description
from cuewatch_services.behaviour.tubes import find_tubes
from cuewatch_services.behaviour.violence import ViewEmbedder, pictures_of, proposal_of, views_of
from cuewatch_services.behaviour.windows import WINDOW_S, Window, WindowCutter
from cuewatch_services.second_look.checker import Proposal
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.fingerprints import network_digest
from cuewatch_training.recipes import Job
from cuewatch_training.replay import TRACKING_CODE, kept, regions_of

# Longer videos have windows enough without their mirror images.
_MIRRORED_WINDOWS = 3
_CODE = (*TRACKING_CODE, "motion.py", *(f"behaviour/{name}.py" for name in ("features", "tubes", "windows")))


@dataclass(frozen=True)
class TubeClip:
    example: Example
    events: list[Description | float]
    """Windows, and the times of steps, in the order in which the service meets them."""
    mirrored: list[Description]
    looks: dict[float, np.ndarray] = field(default_factory=dict)
    """By the time of the step."""

    @property
    def windows(self) -> list[Description]:
        return [event for event in self.events if isinstance(event, Description)]

    def is_labelled_at(self, time_s: float) -> bool:
        return self.example.may_show_label(time_s - WINDOW_S, time_s)

    def logit_series(self, head: LinearHead) -> list[tuple[float, float]]:
        """What the head gives at each step; minus infinity where it had nothing to look at."""
        return [(time_s, strongest[0] if strongest else -np.inf) for time_s, strongest in self._steps(head)]

    def proposals(self, head: LinearHead) -> list[Proposal]:
        return [proposal_of(strongest, head, time_s) for time_s, strongest in self._steps(head) if strongest]

    def look_at(self, times_s: set[float], proposals: list[Proposal], job: Job) -> None:
        """The video is read again, since all its pictures would not fit in memory."""
        wanted, cutter, window = {one.time_s: one for one in proposals if one.time_s in times_s}, WindowCutter(), None
        look = ViewEmbedder(job.networks)
        for regions in regions_of(self.example.path, job) if wanted else ():
            window = cutter.add(regions) or window
            if window and (proposal := wanted.pop(regions.frame.time_s, None)):
                views = partial(views_of, pictures_of(window), proposal.xyxy)
                self.looks[proposal.time_s] = look(replace(proposal, views=views))
            if not wanted:
                return

    def _steps(self, head: LinearHead) -> Iterator[tuple[float, tuple[float, np.ndarray] | None]]:
        confirmation = Confirmation()
        for index, event in enumerate(self.events, start=1):
            if isinstance(event, Description):
                confirmation.add(event, head.logits(event.features))
            else:
                yield event, confirmation.strongest(event, ended=index == len(self.events))


def describe_clip(example: Example, job: Job) -> TubeClip:
    describer = Describer(job.networks)
    depends_on = file_digest(example.path), example.spans_s, job.seed, network_digest(BACKBONE, job.settings)
    file = job.cached("tubes", *depends_on, _MIRRORED_WINDOWS, code=_CODE)
    return TubeClip(example, *kept(file, lambda: _describe(example, describer, job)))


def _describe(example: Example, describer: Describer, job: Job) -> tuple[list[Description | float], list[Description]]:
    cutter, clip = WindowCutter(), TubeClip(example, [], [])
    random = np.random.default_rng([job.seed, zlib.crc32(example.path.name.encode())])
    for regions in regions_of(example.path, job):
        if window := cutter.add(regions):
            clip.events.append(describer.describe(window, find_tubes(window)))
            if len(clip.mirrored) < _MIRRORED_WINDOWS and clip.is_labelled_at(window[-1].time_s):
                juddering = _juddering(window, random)
                clip.mirrored.append(describer.describe(juddering, find_tubes(juddering), mirrored=True))
        if regions.frame.closes_step:
            clip.events.append(regions.frame.time_s)
    return clip.events, clip.mirrored


def _juddering(window: Window, random: np.random.Generator) -> Window:
    """Half the time, as a camera that loses pictures would send it. A walker then jerks, and is still no fighter."""
    lost = random.choice(len(window), len(window) // 5 * random.integers(2), replace=False)
    return [moment for index, moment in enumerate(window) if index not in lost]
