"""Gathers the graph model's samples, and measures it on groups that it did not see."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.special import expit
from sklearn.metrics import f1_score

from cuewatch_core.errors import InputError
from cuewatch_core.objects import VEHICLES
from cuewatch_services.scene.graph import STATES, Reading
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.metrics import FOLDS, auc, auc_interval, fold_of
from cuewatch_training.out_of_fold import Series
from cuewatch_training.recipes import Job
from cuewatch_training.scene.boxed import load_boxed
from cuewatch_training.scene.graph_fit import fit_graph, read_sample
from cuewatch_training.scene.samples import UNKNOWN, GraphSample, TrafficVideo, from_pictures, from_video

BOXED_FOLDER = "traffic"


@dataclass(frozen=True)
class Study:
    videos: list[TrafficVideo]
    stills: list[GraphSample]
    crash_sources: set[str]
    seed: int
    files: list[Path]
    """The stills, and those that hold their boxes."""

    @classmethod
    def gather(cls, job: Job) -> "Study":
        """The data is labelled videos, with boxed pictures in `traffic/` if there are any, or boxed pictures alone."""
        apart = (job.data / BOXED_FOLDER).is_dir()
        pictures = load_boxed(job.data / BOXED_FOLDER if apart else job.data)
        examples = load_examples(job.data, "video") if apart or not pictures else []
        examples = [example for example in examples if not example.path.is_relative_to(job.data / BOXED_FOLDER)]
        sources = {example.source for example in examples if example.label == "crash"}
        videos = [from_video(example, job, every_step=example.source in sources) for example in examples]
        files = [file for picture in pictures for file in (picture.path, picture.boxes_file) if file.is_file()]
        study = cls(videos, list(from_pictures(pictures, job)), sources, job.seed, files)
        if not study.samples:
            raise InputError(f"{job.data}: found no moving traffic, UA-DETRAC sequence or YOLO set of vehicles")
        return study

    @property
    def samples(self) -> list[GraphSample]:
        return [sample for video in self.videos for sample in video.samples] + self.stills

    def held_out(self, variant: str) -> dict[GraphSample, Reading]:
        """Empty if all samples are in one fold."""
        folds = {sample: fold_of(sample.group, self.seed) for sample in self.samples}
        readings: dict[GraphSample, Reading] = {}
        for fold in range(FOLDS):
            seen = [sample for sample in folds if folds[sample] != fold]
            if 0 < len(seen) < len(folds):
                network = fit_graph(seen, variant, self.seed)
                readings |= {sample: read_sample(network, sample) for sample in folds if folds[sample] == fold}
        return readings

    def figures(self, readings: dict[GraphSample, Reading]) -> dict[str, float]:
        """Only those that the data has labels for."""
        figures = self.class_figures([readings[one].class_logits[0, : len(one.classes)] for one in self.stills])
        clips = [video for video in self.videos if video.example.source in self.crash_sources]
        if clips:
            truth = np.array([clip.example.label == "crash" for clip in clips])
            scores = np.array(
                [np.mean([state_of(readings[one], "crash") for one in clip.samples] or 0) for clip in clips]
            )
            groups = [clip.example.group for clip in clips]
            low, high = auc_interval(truth, scores, groups, self.seed)
            figures |= {"crash_auc": auc(truth, scores), "crash_auc_low": low, "crash_auc_high": high}
        return figures

    def detector_figures(self) -> dict[str, float]:
        return self.class_figures([sample.graph.facts[:, -len(VEHICLES) :] for sample in self.stills])

    def class_figures(self, scores: list[np.ndarray]) -> dict[str, float]:
        """`scores` has (nodes, classes) for each still."""
        truth = np.array([number for sample in self.stills for number in sample.classes], int)
        guesses = np.array([row.argmax() for rows in scores for row in rows], int)[truth != UNKNOWN]
        truth = truth[truth != UNKNOWN]
        if not len(truth):
            return {}
        macro_f1 = float(f1_score(truth, guesses, labels=np.unique(truth), average="macro"))
        return {"vehicles": len(truth), "class_accuracy": float((truth == guesses).mean()), "class_macro_f1": macro_f1}


def congestion_series(video: TrafficVideo, readings: dict[GraphSample, Reading]) -> Series:
    scores = [state_of(readings[sample], "congestion") for sample in video.samples]
    return [(time_s, 0.0 if held is None else scores[held]) for time_s, held in video.steps]


def state_of(reading: Reading, name: str) -> float:
    return float(expit(reading.state_logits[0, STATES.index(name)]))
