"""Drawn roads with given tracks, for tests of logic. They say nothing about accuracy."""

import numpy as np

from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from tests.support.video import scenery, with_block

SIZE_WH = (320, 240)
CAR_WH = (48, 32)
FPS = 7.5


def road(*paths, labels=None, pan_px=0, start_s=0.0):
    """Regions for things that follow `paths`, each a list of top-left corners. The camera pans `pan_px` a picture."""
    ground = scenery(size_wh=(640, 240))
    for index, corners in enumerate(zip(*paths, strict=True)):
        corners = np.round(corners).astype(int) - (pan_px * index, 0)
        rgb = ground[:, pan_px * index :][:, : SIZE_WH[0]].copy()
        for x, y in corners:
            rgb = with_block(rgb, x, y, CAR_WH)
        xyxy = np.hstack([corners, corners + CAR_WH]) / np.tile(SIZE_WH, 2)
        count = len(paths)
        tracks = Objects(xyxy, np.ones(count), np.array(labels or ["car"] * count), np.arange(1, count + 1))
        frame = Frame("road", start_s + index / FPS, rgb, moving=True, closes_step=index % 4 == 0)
        yield Regions(frame, tracks, detected=index % 8 == 0)


def straight(start_xy, step_xy, count=17):
    return [np.add(start_xy, np.multiply(step_xy, index)) for index in range(count)]


def cues_of(reader, regions):
    cues = []
    for one in regions:
        reader.observe(one)
        if one.frame.closes_step:
            cues += reader.cues()
    return cues


class NoNetworks:
    """Shipped weights, and a failure if anything asks for a network."""

    def __init__(self, networks):
        self.weights = networks.weights

    def load(self, spec):
        raise AssertionError(f"{spec.source} was loaded")
