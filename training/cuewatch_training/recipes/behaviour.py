"""`cuewatch train behaviour`: the `violence` and `anomaly` heads."""

from collections.abc import Callable

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.special import expit

from cuewatch_core.cues import CueName
from cuewatch_core.linear import load_head
from cuewatch_training import out_of_fold
from cuewatch_training.behaviour.clips import Clip, describe_clip
from cuewatch_training.behaviour.figures import print_figures
from cuewatch_training.behaviour.labels import anomaly_truth, violence_truth
from cuewatch_training.behaviour.validation import cross_validate
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.metrics import fold_of
from cuewatch_training.recipes import Job

_TRUTHS: dict[CueName, Callable[[str], bool | None]] = {"violence": violence_truth, "anomaly": anomaly_truth}
# The share of normal clips that may reach the threshold. `anomaly` has none: it only adds context.
_FALSE_POSITIVE_RATES = {"violence": 0.015}


def _clips(job: Job) -> list[Clip]:
    examples = load_examples(job.data, "video")
    return [describe_clip(example, job) for example in track(examples, "Reading videos", console=Console(stderr=True))]


def train(job: Job) -> None:
    clips = _clips(job)
    examples = [clip.example for clip in clips]
    for name, truth_of in _TRUTHS.items():
        validated = cross_validate(clips, truth_of, job.seed, _FALSE_POSITIVE_RATES.get(name))
        validated.head.save(job.out / f"{name}.npz")
        series = {example.path: steps for example, steps in zip(examples, validated.series, strict=True)}
        out_of_fold.save(job, name, series, validated.thresholds)
        thresholds = np.array([validated.thresholds[fold_of(example.group, job.seed)] for example in examples])
        alarms = validated.peaks >= thresholds if thresholds.all() else None
        print_figures(f"{name}, on groups held out", examples, truth_of, validated.peaks, alarms)
    print(f"Weights are in {job.out}")


def evaluate(job: Job) -> None:
    """The weights in use. The figures mean something only on footage that they were not trained on."""
    clips = _clips(job)
    for name, truth_of in _TRUTHS.items():
        head = load_head(job.networks.weights(f"{name}.npz"))
        peaks = expit([max(logit for _, logit in clip.logit_series(head)) for clip in clips])
        alarms = peaks >= head.threshold if head.threshold else None
        print_figures(name, [clip.example for clip in clips], truth_of, peaks, alarms)
