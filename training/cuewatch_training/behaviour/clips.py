"""Labelled videos as the behaviour service describes them."""

from dataclasses import dataclass

import numpy as np

from cuewatch_core.linear import LinearHead
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import Describer, Description
from cuewatch_services.behaviour.windows import WindowCutter
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.recipes import Job
from cuewatch_training.replay import regions_of

# Longer videos have windows enough without their mirror images.
_MIRRORED_WINDOWS = 4


@dataclass(frozen=True)
class Clip:
    example: Example
    events: list[Description | float]
    """Windows, and the times of steps, in the order in which the service meets them."""
    mirrored: list[Description]

    @property
    def windows(self) -> list[Description]:
        return [event for event in self.events if isinstance(event, Description)]

    def logit_series(self, head: LinearHead) -> list[tuple[float, float]]:
        """What the service would report at each step; minus infinity where it had nothing to look at."""
        confirmation, series = Confirmation(), []
        for index, event in enumerate(self.events, start=1):
            if isinstance(event, Description):
                confirmation.add(event, head.logits(event.features))
            else:
                strongest = confirmation.strongest(event, ended=index == len(self.events))
                series.append((event, strongest[0] if strongest else -np.inf))
        return series


def describe_clip(example: Example, job: Job) -> Clip:
    cutter, describer = WindowCutter(), Describer(job.networks)
    clip = Clip(example, [], [])
    for regions in regions_of(example.path, job):
        if window := cutter.add(regions):
            clip.events.append(describer.describe(window))
            if len(clip.mirrored) < _MIRRORED_WINDOWS:
                clip.mirrored.append(describer.describe(window, mirrored=True))
        if regions.frame.closes_step:
            clip.events.append(regions.frame.time_s)
    return clip
