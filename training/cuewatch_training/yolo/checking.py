"""A YOLO set's validation pictures as cases for a detector: each labelled box, and the rest of each picture."""

from pathlib import Path

import numpy as np

from cuewatch_core.objects import PERSON, VEHICLES, iou
from cuewatch_core.pictures import fitted_wh, resized, size_of
from cuewatch_services.detector.finder import SYNONYMS, ObjectFinder
from cuewatch_training.comparison import Answers, Cases
from cuewatch_training.datasets.yolo import YoloSet, read_boxes
from cuewatch_training.recipes import Job
from cuewatch_training.scene.boxed import read_rgb

_SAME_OBJECT_IOU = 0.5


class BoxCases:
    """Only persons and vehicles count, since the product takes nothing else from its detector."""

    def __init__(self, yolo_set: YoloSet, job: Job) -> None:
        self._job = job
        self._boxes: dict[Path, tuple[np.ndarray, np.ndarray]] = {}
        names = np.array([SYNONYMS.get(name.lower(), name.lower()) for name in yolo_set.names])
        for image in sorted(set(yolo_set.val) - set(yolo_set.train)):
            numbers, xyxy = read_boxes(image)
            kept = np.isin(names[numbers], (PERSON, *VEHICLES))
            self._boxes[image] = names[numbers][kept] == PERSON, xyxy[kept]
        rows = [(str(image), n < len(xyxy)) for image, (_, xyxy) in self._boxes.items() for n in range(len(xyxy) + 1)]
        truth = np.array([is_box for _, is_box in rows], bool)
        self.cases = Cases(truth, [image for image, _ in rows], "persons or vehicles", "validation pictures")
        self.in_use = Path(job.settings.detector.model)

    def answers_of(self, model: Path) -> Answers:
        settings = self._job.settings.detector
        if model != self.in_use:
            settings = type(settings)(model=str(model), input_wh=settings.input_wh)
        finder, scores = ObjectFinder(settings, self._job.networks), []
        for image, (is_person, xyxy) in self._boxes.items():
            rgb = read_rgb(image)
            found = finder.find(resized(rgb, fitted_wh(size_of(rgb), self._job.settings.ingest.longest_side)))
            matches = (iou(xyxy, found.xyxy) >= _SAME_OBJECT_IOU) & (is_person[:, None] == (found.labels == PERSON))
            scores += [*(matches * found.scores).max(axis=1, initial=0)]
            scores.append(found.scores[~matches.any(axis=0)].max(initial=0))
        return Answers(np.array(scores), finder.min_score)
