"""Each cue's scores over time from models that never saw the footage: what fusion is trained and judged on.

They are filed under the weights that were trained with them, so they stand in only for the weights in use.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuewatch_training.datasets.manifest import Example
from cuewatch_training.fingerprints import digest_of, file_digest
from cuewatch_training.recipes import Job

Series = list[tuple[float, float]]
"""(time in seconds, score) at each step of one video."""
_WEIGHTS = {name: f"{name}.npz" for name in ("violence", "anomaly", "weapon", "fire", "fall", "posture", "crash")}
_WEIGHTS["congestion"] = "scene.npz"


@dataclass(frozen=True)
class OutOfFold:
    series: dict[Example, Series]
    thresholds: list[float]
    """For each fold, chosen without it. All 0 for a cue that only adds context."""


def peaks_of(videos: Iterable[Series]) -> np.ndarray:
    return np.array([max((score for _, score in steps), default=0.0) for steps in videos])


def save(job: Job, cue_name: str, series: dict[Example, Series], thresholds: list[float]) -> None:
    """Once the cue's weights are in `job.out`."""
    by_video = {_key(one): [(float(t), float(score)) for t, score in steps] for one, steps in series.items()}
    content = {"series": by_video, "thresholds": [float(threshold) for threshold in thresholds]}
    file = _file(job, job.out / _WEIGHTS[cue_name])
    file.with_suffix(".partial").write_text(json.dumps(content), encoding="utf-8")
    file.with_suffix(".partial").replace(file)


def load_all(job: Job, examples: Iterable[Example]) -> dict[str, OutOfFold]:
    """By cue name, for the cues whose weights in use were trained here on all of these videos."""
    keys, found = {example: _key(example) for example in examples}, {}
    for name, weights in _WEIGHTS.items():
        is_in_use = name != "anomaly" or job.settings.defaults.anomaly_model == "motion"
        if is_in_use and (file := _file(job, job.networks.weights(weights))).is_file():
            content = json.loads(file.read_bytes())
            if set(keys.values()) <= content["series"].keys():
                series = {one: [(t, score) for t, score in content["series"][key]] for one, key in keys.items()}
                found[name] = OutOfFold(series, content["thresholds"])
    return found


def _key(example: Example) -> str:
    """The group decides which fold's model and threshold a video had."""
    return digest_of(file_digest(example.path), example.group)


def _file(job: Job, weights: Path) -> Path:
    return job.cached("out-of-fold", weights.name, file_digest(weights), job.seed)
