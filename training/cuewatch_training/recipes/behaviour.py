"""`cuewatch train behaviour`: the `violence` and `anomaly` models."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.special import expit

from cuewatch_core.cues import CueName
from cuewatch_core.linear import LinearHead, load_head
from cuewatch_services.behaviour.violence_model import ViolenceModel, load_violence_model
from cuewatch_training import out_of_fold
from cuewatch_training.behaviour.clips import Clip, add_looks, describe_clip
from cuewatch_training.behaviour.figures import print_figures
from cuewatch_training.behaviour.labels import anomaly_truth, violence_truth
from cuewatch_training.behaviour.validation import validate_anomaly, validate_violence
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.metrics import fold_of
from cuewatch_training.recipes import Job

_TRUTHS: dict[CueName, Callable[[str], bool | None]] = {"violence": violence_truth, "anomaly": anomaly_truth}


def _clips(job: Job) -> list[Clip]:
    examples = load_examples(job.data, "video")
    return [describe_clip(example, job) for example in track(examples, "Reading videos", console=Console(stderr=True))]


def _add_looks(clips: Sequence[Clip], job: Job, movements: Sequence[LinearHead]) -> None:
    for clip, movement in zip(track(clips, "Looking closer", console=Console(stderr=True)), movements, strict=True):
        add_looks(clip, movement, job)


def train(job: Job) -> None:
    clips = _clips(job)
    examples = [clip.example for clip in clips]
    both = validate_violence(clips, job.seed, partial(_add_looks, clips, job)), validate_anomaly(clips, job.seed)
    for (name, truth_of), validated in zip(_TRUTHS.items(), both, strict=True):
        validated.model.save(job.out / f"{name}.npz")
        series = {example.path: steps for example, steps in zip(examples, validated.series, strict=True)}
        out_of_fold.save(job, name, series, validated.thresholds)
        thresholds = np.array([validated.thresholds[fold_of(example.group, job.seed)] for example in examples])
        alarms = validated.peaks >= thresholds if thresholds.all() else None
        print_figures(f"{name}, on groups held out", examples, truth_of, validated.peaks, alarms)
    print(f"Weights are in {job.out}")


def evaluate(job: Job) -> None:
    """The weights in use. The figures mean something only on footage that they were not trained on."""
    clips, violence = _clips(job), load_violence_model(job.networks.weights("violence.npz"))
    _add_looks(clips, job, [violence.movement] * len(clips))
    both: list[ViolenceModel | LinearHead] = [violence, load_head(job.networks.weights("anomaly.npz"))]
    for (name, truth_of), model in zip(_TRUTHS.items(), both, strict=True):
        peaks = expit([max(logit for _, logit in clip.logit_series(model)) for clip in clips])
        alarms = peaks >= model.threshold if model.threshold else None
        print_figures(name, [clip.example for clip in clips], truth_of, peaks, alarms)
