"""Chooses which of a camera's pictures are analysed, and when the services must report."""

import math
from dataclasses import replace

import av
import numpy as np

from cuewatch_core.messages import HEARTBEAT_S, SAMPLE_FPS, STEP_S, Frame
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.v1.cameras_pb2 import CAMERA_STATUS_OFFLINE
from cuewatch_services.ingest.decoding import Picture, Scaler
from cuewatch_services.ingest.gate import GREY_SIDE, MotionGate
from cuewatch_services.ingest.health import PictureHealth

# The gate stays open for one whole behaviour window after the last movement.
_HOLD_OPEN_S = 2.0
# By then a fall, or anything else that ends in stillness, has been confirmed.
_IDLE_AFTER_S = 6.0
# Keeps a frame rate that lies exactly between two choices from flipping on rounding errors.
_TIE_BREAK_S = 0.002


class Sampler:
    def __init__(self, camera_id: str, settings: IngestSettings) -> None:
        self._may_doze = settings.doze
        self._gate = MotionGate(settings.motion_threshold)
        self._to_grey = Scaler("gray", GREY_SIDE)
        self._to_rgb = Scaler("rgb24", settings.longest_side)
        self._health = PictureHealth()
        self._sampled_s = self._moved_s = self._sent_s = self._step_s = -math.inf
        self._number = self._rotate = self._quarter_turns = 0
        self._latest = Frame(camera_id, -math.inf)

    @property
    def latest_s(self) -> float:
        return max(self._latest.time_s, self._sampled_s)

    def is_idle(self) -> bool:
        return self._may_doze and self._sampled_s - self._moved_s >= _IDLE_AFTER_S

    def may_be_frozen(self) -> bool:
        return self._health.may_be_frozen

    def has_moved(self, frame: av.VideoFrame) -> bool:
        return self._gate.has_moved(self._to_grey.upright(Picture(0.0, 0.0, frame, rotate=self._rotate)))

    def strength(self, change: np.ndarray) -> float:
        return self._gate.strength(np.rot90(change, self._quarter_turns))

    def sample(self, picture: Picture) -> Frame | None:
        self._number += 1 + picture.skipped + picture.dropped
        time_s = picture.time_s
        # Taking the picture nearest to each due time gives even spacing, which motion features need.
        reach_s = time_s + min(picture.interval_s, 1 / SAMPLE_FPS) / 2 - _TIE_BREAK_S
        if reach_s - self._sampled_s < 1 / SAMPLE_FPS:
            return None
        self._sampled_s, self._rotate, self._quarter_turns = time_s, picture.rotate, picture.quarter_turns
        share = min(picture.interval_s * SAMPLE_FPS, 1)
        self._health.count_skipped(round(picture.skipped * share), round(picture.repeats * share))
        grey = self._to_grey.upright(picture)
        if self._gate.has_moved(grey, time_s):
            self._moved_s = time_s
        moving = time_s - self._moved_s <= _HOLD_OPEN_S
        status = self._health.status(grey, time_s, moving=moving)
        closes_step = time_s + 0.5 / SAMPLE_FPS - self._step_s >= STEP_S
        if closes_step:
            self._step_s = time_s
        rgb = None
        if moving or (closes_step and time_s + 0.5 / SAMPLE_FPS - self._sent_s >= HEARTBEAT_S):
            self._gate.reference, self._sent_s = grey, time_s
            rgb = self._to_rgb.upright(picture)
        elif not closes_step:
            return None
        self._latest = Frame(
            self._latest.camera_id,
            time_s,
            moving=moving,
            closes_step=closes_step,
            status=status,
            number=self._number,
            source_wh=picture.upright_wh,
        )
        return replace(self._latest, rgb=rgb)

    def offline(self, time_s: float) -> Frame:
        """A step with no picture. Whatever comes next wakes the gate."""
        self._gate.reference = np.zeros((0, 0), np.uint8)
        self._latest = replace(self._tick(time_s), status=CAMERA_STATUS_OFFLINE)
        return self._latest

    def end(self, time_s: float) -> Frame:
        return replace(self._tick(time_s), last=True)

    def _tick(self, time_s: float) -> Frame:
        time_s = max(time_s, self.latest_s + 1e-3)
        return replace(self._latest, time_s=time_s, moving=False, closes_step=True, number=self._number)
