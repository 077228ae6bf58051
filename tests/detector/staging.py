"""Stages scenes with real walkers on a real, empty street, and runs them through the detector service."""

from dataclasses import dataclass

import cv2
import numpy as np

from cuewatch_core.messages import SAMPLE_FPS, Frame, Regions
from cuewatch_core.settings import Rules, Settings
from cuewatch_services.pipeline.wiring import build_service, camera_config
from tests.support.settings import zone_rules
from tests.support.video import read_pictures


@dataclass
class Stage:
    street: np.ndarray
    cutouts: list[tuple[np.ndarray, np.ndarray]]

    @classmethod
    def of(cls, data):
        pictures = read_pictures(data / "tracking/PETS09-S2L1.mp4", count=160)
        street = np.median(np.stack(pictures[::12]), axis=0).astype(np.uint8)
        truth, cutouts = np.loadtxt(data / "tracking/PETS09-S2L1.txt", delimiter=","), []
        for index in (20, 150):
            boxes = truth[truth[:, 0] == index + 1, 2:6].astype(int)
            x, y, width, height = boxes[boxes[:, 3].argmax()]
            place = np.s_[y - 4 : y + height + 4, x - 4 : x + width + 4]
            mask = (cv2.absdiff(pictures[index][place], street[place]).max(axis=2) > 25).astype(np.uint8)
            cutouts.append(tuple(cv2.resize(part, None, fx=1.5, fy=1.5) for part in (pictures[index][place], mask)))
        return cls(street, cutouts)

    def picture(self, *places_xy):
        """One figure at each top left corner that is not None."""
        canvas = self.street.copy()
        for (rgb, mask), place in zip(self.cutouts, places_xy, strict=False):
            if place is not None:
                x, y = map(round, place)
                np.copyto(canvas[y : y + len(rgb), x : x + rgb.shape[1]], rgb, where=mask[..., None] > 0)
        return canvas


class Watched:
    """Every picture counts as moving, and closes a step."""

    def __init__(self, networks, *extra_zones, **zone):
        self._service = build_service("detector", Settings(), networks)
        self._number, self.time_s, self.detections = 0, 0.0, 0
        self.configure(zone_rules(*extra_zones, **zone))

    def configure(self, rules):
        list(self._service.handle(camera_config("yard", Rules(**rules))))

    def show(self, pictures, fps=SAMPLE_FPS):
        """Whether each picture gave an intrusion."""
        raised = []
        for rgb in pictures:
            self._number, self.time_s = self._number + 1, self.time_s + 1 / fps
            frame = Frame("yard", self.time_s, rgb, moving=True, closes_step=True, number=self._number)
            self.regions, self.report = self._service.handle(frame)
            assert isinstance(self.regions, Regions)
            self.detections += self.regions.detected
            raised.append(self.cue("intrusion").score > 0.5)
        return raised

    def cue(self, name):
        return next(cue for cue in self.report.cues if cue.name == name)
