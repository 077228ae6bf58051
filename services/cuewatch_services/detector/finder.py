"""Finds persons and vehicles in one picture, with whichever detector the settings name."""

from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np
from scipy.special import logit

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.manifest import shipped_manifest
from cuewatch_core.networks.store import Networks, NetworkSpec
from cuewatch_core.objects import PERSON, VEHICLES, Objects
from cuewatch_core.pictures import resized, size_of
from cuewatch_core.settings.analysis import DetectorSettings
from cuewatch_services.detector.feature_cache import FeatureCache

_TRACKING = shipped_manifest("tracking")
_PINNED_REVISIONS = _TRACKING.backbones
SYNONYMS = {"pedestrian": PERSON, "people": PERSON, "motorbike": "motorcycle", "van": "car", "lorry": "truck"}
# Detectors are trained on squeezed pictures up to about this ratio; beyond it we pad.
_MAX_STRETCH = 1.35
_PADDING_GREY = 114
_SAME_OBJECT_IOU = 0.6


def detector_specs(settings: DetectorSettings) -> tuple[NetworkSpec, ...]:
    """Each feeds the next. The default model comes in two halves, so that a `FeatureCache` can stand between them."""
    options: tuple[tuple[str, int], ...] = (("width", settings.input_wh[0]), ("height", settings.input_wh[1]))
    local, pinned = Path(settings.model).expanduser(), _PINNED_REVISIONS.get(settings.model)
    int8 = (("int8", 1),) if (bool(pinned) if settings.int8 is None else settings.int8) else ()
    if pinned and settings.revision in (None, pinned) and not local.exists():
        trunk = NetworkSpec("detr_halves", settings.model, pinned, (*options, *int8, ("half", "trunk")))
        return trunk, replace(trunk, options=(*options, ("half", "head")))
    options += int8
    exporter = "ultralytics_detector" if local.suffix == ".pt" else "transformers_detector"
    if local.exists():
        # Weights that are retrained in place must be exported again.
        changed_ns = max(path.stat().st_mtime_ns for path in (local, *local.glob("*")))
        return (NetworkSpec(exporter, str(local.resolve()), options=(*options, ("changed_ns", changed_ns))),)
    if local.suffix == ".pt":
        raise ModelError(f"detector.model: {local}: no such file")
    return (NetworkSpec(exporter, settings.model, settings.revision, options),)


@dataclass(frozen=True)
class Detections:
    objects: Objects
    candidates: int
    """How many of the network's boxes might be persons, however doubtfully."""
    clarity: float
    """How much it recognised, of any class, and how surely. Each thing adds up to 5."""


class ObjectFinder:
    def __init__(self, settings: DetectorSettings, networks: Networks) -> None:
        *trunks, self._network = map(networks.load, detector_specs(settings))
        self._trunk = trunks[0] if trunks else None
        self._input_wh = settings.input_wh
        names = [SYNONYMS.get(name.lower(), name.lower()) for name in self._network.metadata["labels"]]
        self._columns = [column for column, name in enumerate(names) if name in (PERSON, *VEHICLES)]
        if not self._columns:
            raise ModelError(f"detector.model: {settings.model} knows neither persons nor vehicles")
        self._labels = np.array(names)[self._columns]
        self.labels = sorted({names[column] for column in self._columns})
        """Those that it can report."""
        defaults = _TRACKING.parameters if settings.model in _PINNED_REVISIONS else self._network.metadata
        self.min_score: float = settings.min_score or defaults["min_score"]
        """The confidence that starts a track. Down to half of it, a box can still continue one."""

    def find(self, rgb: np.ndarray) -> Objects:
        return self.detect(rgb).objects

    def detect(self, rgb: np.ndarray, cache: FeatureCache | None = None) -> Detections:
        """`cache` is that of the camera whose whole picture this is."""
        canvas, filled_wh = self._fit(rgb)
        given = canvas[None]
        if self._trunk:
            given = cache.features(canvas, self._trunk) if cache else self._trunk(given)[0]
        class_scores, xyxy = (output[0] for output in self._network(given))
        margins = logit(class_scores.max(axis=1)) - logit(min(self.min_score, 0.999))
        class_scores = class_scores[:, self._columns]
        candidates = np.count_nonzero((class_scores[:, self._labels == PERSON] >= self.min_score / 4).any(axis=1))
        scores = class_scores.max(axis=1)
        rows = np.flatnonzero(scores >= self.min_score / 2)
        xyxy = (xyxy[rows] * np.tile(np.divide(self._input_wh, filled_wh), 2)).clip(0, 1).astype(np.float32)
        labels = self._labels[class_scores[rows].argmax(axis=1)]
        found = Objects(xyxy, scores[rows], labels, np.zeros(len(rows), int))
        found = without_duplicates(found[(xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)])
        return Detections(found, int(candidates), float((margins + 1.5).clip(0, 5).sum()))

    def _fit(self, rgb: np.ndarray) -> tuple[np.ndarray, tuple[int, int]]:
        scales = np.divide(self._input_wh, size_of(rgb))
        width, height = (np.minimum(scales, scales.min() * _MAX_STRETCH) * size_of(rgb)).round().clip(1).astype(int)
        canvas = np.full((self._input_wh[1], self._input_wh[0], 3), _PADDING_GREY, np.uint8)
        canvas[:height, :width] = resized(rgb, (width, height))
        return canvas, (width, height)


def without_duplicates(found: Objects) -> Objects:
    """All vehicles count as one class here: a van often comes as both a car and a truck."""
    xywh = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]]).astype(float)
    classes = (found.labels == PERSON).astype(np.int32)
    kept = cv2.dnn.NMSBoxesBatched(xywh.tolist(), found.scores.tolist(), classes.tolist(), 0.0, _SAME_OBJECT_IOU)
    return found[np.array(kept, int)]
