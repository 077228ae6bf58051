"""Runs the product's reader over labelled files, and keeps what it looked at as training samples."""

import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np

from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import Networks
from cuewatch_core.objects import areas, intersections
from cuewatch_services.detector.hazards.head import Head
from cuewatch_services.detector.hazards.patches import GRID, describe
from cuewatch_services.detector.hazards.reader import HazardReader
from cuewatch_services.detector.hazards.windows import WHOLE, Window, into_window
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.hazards.augment import degraded
from cuewatch_training.hazards.footage import Item
from cuewatch_training.out_of_fold import Series

_CORNERS = np.stack(np.meshgrid(np.arange(GRID), np.arange(GRID)), axis=-1).reshape(-1, 2)
_PATCH_XYXY = np.hstack([_CORNERS, _CORNERS + 1]) / GRID
# Patches just outside a box still see the thing, so they count neither way.
_MARGIN = np.array([-1, -1, 1, 1]) * 1.5 / GRID
_DEGRADE_EVERY_STEPS = 12
_FREE_OF = {"weapon": (NORMAL,), "fire": (NORMAL, "violence", "no-violence")}


@dataclass(frozen=True)
class Sample:
    patches: np.ndarray
    """(GRID * GRID, channels)"""
    inside: np.ndarray
    """The patches in a box: the best of them must score high."""
    outside: np.ndarray
    """The patches that must score low."""
    fold: int
    group: str


def read(
    name: str, head: Head, steps: Iterable[Regions], describer: Callable[[np.ndarray, Window], np.ndarray]
) -> Series:
    """What the product would report at each step."""
    reader = HazardReader({name: head}, describer)
    series = []
    for step in steps:
        reader.observe(step)
        series.append((step.frame.time_s, reader.cues()[0].score))
    return series


def patch_masks(xyxy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For boxes in fractions of a window, its patches that are inside one, and those that are clear of all."""
    is_shown = areas(xyxy.clip(0, 1)) >= 0.5 * np.minimum(areas(xyxy), 1)
    cover = intersections(_PATCH_XYXY, xyxy[is_shown])
    inside = ((cover > 0) & (cover >= 0.4 * cover.max(axis=0))).any(axis=1)
    return inside, intersections(_PATCH_XYXY, xyxy + _MARGIN).sum(axis=1) == 0


class Collector:
    def __init__(self, name: str, networks: Networks, seed: int) -> None:
        self._name = name
        self._networks = networks
        self._seed = seed
        self._seen: set[int] = set()
        self.samples: list[Sample] = []

    def can_learn_from(self, item: Item) -> bool:
        """Other crimes may show a weapon or a fire, and a labelled video does not say in which frames."""
        label = item.example.label
        return label in _FREE_OF[self._name] or (item.is_still and label == self._name)

    def add_looks(self, item: Item, head: Head) -> None:
        read(self._name, head, item.steps, partial(self._describe, item, item.xyxy))

    def add_degraded(self, item: Item) -> None:
        random = np.random.default_rng([self._seed, zlib.crc32(item.example.path.name.encode())])
        # Infrared cameras show weapons in grey. But a flame's colour is real evidence, and grey glare is its double.
        is_fire = self._name == "fire"
        grey_share, glare = 0.0 if is_fire and item.example.label == "fire" else 0.5, 2.0 if is_fire else 1.0
        for step in item.steps[::_DEGRADE_EVERY_STEPS]:
            if step.frame.rgb is not None:
                rgb, xyxy = degraded(step.frame.rgb, item.xyxy, random, grey_share=grey_share, glare=glare)
                self._describe(item, xyxy, rgb, WHOLE)

    def _describe(self, item: Item, xyxy: np.ndarray, rgb: np.ndarray, window: Window) -> np.ndarray:
        patches = describe(self._networks, rgb, window)
        if (key := hash(patches.tobytes())) not in self._seen:
            self._seen.add(key)
            if item.example.label == self._name and not len(xyxy):
                # With no boxes, all we know is that the thing is somewhere in the whole picture.
                inside, outside = np.full(GRID * GRID, window == WHOLE), np.zeros(GRID * GRID, bool)
            else:
                inside, outside = patch_masks(into_window(xyxy, window))
            self.samples.append(
                Sample(patches.reshape(GRID * GRID, -1), inside, outside, item.fold, item.example.group)
            )
        return patches
