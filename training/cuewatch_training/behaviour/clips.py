"""Labelled videos as the behaviour service describes them."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from cuewatch_core.linear import LinearHead
from cuewatch_services.behaviour.confirmation import Confirmation
from cuewatch_services.behaviour.features import Describer, Description
from cuewatch_services.behaviour.second_look import look_features
from cuewatch_services.behaviour.violence_model import ViolenceJudge, ViolenceModel, tube_to_look_at
from cuewatch_services.behaviour.windows import WINDOW_S, Window, WindowCutter
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.recipes import Job
from cuewatch_training.replay import regions_of

# Longer videos have windows enough without their mirror images.
_MIRRORED_WINDOWS = 4


@dataclass(frozen=True)
class TubeClip:
    example: Example
    events: list[Description | float]
    """Windows, and the times of steps, in the order in which the service meets them."""
    mirrored: list[Description]
    looks: dict[tuple[float, int], np.ndarray] = field(default_factory=dict)
    """Second looks, by the window's time and the tube's row."""

    @property
    def windows(self) -> list[Description]:
        return [event for event in self.events if isinstance(event, Description)]

    def is_labelled_at(self, time_s: float) -> bool:
        return self.example.may_show_label(time_s - WINDOW_S, time_s)

    def logit_series(self, model: LinearHead | ViolenceModel) -> list[tuple[float, float]]:
        """What the service would report at each step; minus infinity where it had nothing to look at."""
        confirmation, series = Confirmation(), []
        judge = ViolenceJudge(model) if isinstance(model, ViolenceModel) else model
        for index, event in enumerate(self.events, start=1):
            if not isinstance(event, Description):
                strongest = confirmation.strongest(event, ended=index == len(self.events))
                series.append((event, strongest[0] if strongest else -np.inf))
            elif isinstance(judge, ViolenceJudge):
                confirmation.add(event, judge.logits(event, self._looks_at(event)))
            else:
                confirmation.add(event, judge.logits(event.features))
        return series

    def _looks_at(self, window: Description) -> Callable[[int], np.ndarray]:
        return lambda row: self.looks[window.time_s, row]


def _juddering(window: Window, random: np.random.Generator) -> Window:
    """Half the time, as a camera that loses pictures would send it. A walker then jerks, and is still no fighter."""
    lost = random.choice(len(window), len(window) // 5 * random.integers(2), replace=False)
    return [moment for index, moment in enumerate(window) if index not in lost]


def describe_clip(example: Example, job: Job) -> TubeClip:
    cutter, describer = WindowCutter(), Describer(job.networks)
    clip, random = TubeClip(example, [], []), np.random.default_rng([job.seed, zlib.crc32(example.path.name.encode())])
    for regions in regions_of(example.path, job):
        if window := cutter.add(regions):
            clip.events.append(describer.describe(window))
            if len(clip.mirrored) < _MIRRORED_WINDOWS and clip.is_labelled_at(window[-1].time_s):
                clip.mirrored.append(describer.describe(_juddering(window, random), mirrored=True))
        if regions.frame.closes_step:
            clip.events.append(regions.frame.time_s)
    return clip


def add_looks(clip: TubeClip, movement: LinearHead, job: Job) -> None:
    """Those that this head asks for. The video is read again, since all its pictures would not fit in memory."""
    rows = ((one, tube_to_look_at(movement.logits(one.features))) for one in clip.windows)
    wanted = {one.time_s: (one, row) for one, row in rows if row is not None and (one.time_s, row) not in clip.looks}
    windows = filter(None, map(WindowCutter().add, regions_of(clip.example.path, job)))
    while wanted:
        if (window := next(windows))[-1].time_s in wanted:
            description, row = wanted.pop(window[-1].time_s)
            clip.looks[description.time_s, row] = look_features(job.networks, window, description, row)
