"""`cuewatch train behaviour`: the `violence` and `anomaly` models."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.progress import track
from scipy.special import expit

from cuewatch_core.linear import LinearHead, load_head
from cuewatch_services.behaviour.violence_model import ViolenceModel, load_violence_model
from cuewatch_training import out_of_fold
from cuewatch_training.behaviour.clips import TubeClip, add_looks, describe_clip
from cuewatch_training.behaviour.figures import print_figures
from cuewatch_training.behaviour.labels import anomaly_truth, violence_truth
from cuewatch_training.behaviour.validation import validate_anomaly, validate_violence
from cuewatch_training.comparison import EVEN_ODDS, Answers, Candidate, Cases
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.metrics import fold_of
from cuewatch_training.recipes import Job

_SHOWN = {"violence": "fights", "anomaly": "crimes"}
_TRUTHS: dict[str, Callable[[str], bool | None]] = {"violence": violence_truth, "anomaly": anomaly_truth}


def _clips(job: Job) -> list[TubeClip]:
    examples = load_examples(job.data, "video")
    return [describe_clip(example, job) for example in track(examples, "Reading videos", console=Console(stderr=True))]


def _add_looks(clips: Sequence[TubeClip], job: Job, movements: Sequence[LinearHead]) -> None:
    for clip, movement in zip(track(clips, "Looking closer", console=Console(stderr=True)), movements, strict=True):
        add_looks(clip, movement, job)


def train(job: Job) -> list[Candidate]:
    clips, candidates = _clips(job), []
    examples = [clip.example for clip in clips]
    both = validate_violence(clips, job.seed, partial(_add_looks, clips, job)), validate_anomaly(clips, job.seed)
    for (name, truth_of), validated in zip(_TRUTHS.items(), both, strict=True):
        validated.model.save(job.out / f"{name}.npz")
        series = dict(zip(examples, validated.series, strict=True))
        out_of_fold.save(job, name, series, validated.thresholds)
        thresholds = np.array([validated.thresholds[fold_of(example.group, job.seed)] for example in examples])
        held_out = Answers(validated.peaks, thresholds if thresholds.all() else EVEN_ODDS)
        alarms = held_out.alarms if thresholds.all() else None
        print_figures(f"{name}, on groups held out", examples, truth_of, validated.peaks, alarms)
        rows = np.flatnonzero([truth_of(example.label) is not None for example in examples])
        judged = [clips[row] for row in rows]
        truth = np.array([truth_of(clip.example.label) for clip in judged], bool)
        cases = Cases(truth, [clip.example.group for clip in judged], f"videos of {_SHOWN[name]}", "other videos")
        own = {str(name): validated.model.threshold} if validated.model.threshold else {}
        answers_of = partial(_answers, name, judged, job)
        candidates.append(Candidate(f"{name}.npz", cases, held_out[rows], answers_of, own, examples))
    return candidates


def evaluate(job: Job) -> None:
    """The weights in use. The figures mean something only on footage that they were not trained on."""
    clips = _clips(job)
    for name, truth_of in _TRUTHS.items():
        answers = _answers(name, clips, job, job.networks.weights(f"{name}.npz"))
        alarms = answers.alarms if name == "violence" else None
        print_figures(name, [clip.example for clip in clips], truth_of, answers.scores, alarms)


def _answers(name: str, clips: Sequence[TubeClip], job: Job, weights: Path) -> Answers:
    model = load_violence_model(weights) if name == "violence" else load_head(weights)
    if isinstance(model, ViolenceModel):
        _add_looks(clips, job, [model.movement] * len(clips))
    peaks = expit([max(logit for _, logit in clip.logit_series(model)) for clip in clips])
    return Answers(peaks, model.threshold or EVEN_ODDS)
