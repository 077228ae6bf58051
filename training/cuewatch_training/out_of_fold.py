"""Each cue's scores over time from models that never saw the footage: what fusion is trained and judged on."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuewatch_core.cues import CueName
from cuewatch_training.recipes import Job

Series = list[tuple[float, float]]
"""(time in seconds, score) at each step of one video."""


@dataclass(frozen=True)
class OutOfFold:
    series: dict[Path, Series]
    thresholds: list[float]
    """For each fold, chosen without it. All 0 for a cue that only adds context."""


def peaks_of(videos: Iterable[Series]) -> np.ndarray:
    return np.array([max((score for _, score in steps), default=0.0) for steps in videos])


def _folder(job: Job) -> Path:
    return job.work_dir / f"out-of-fold-{job.seed}"


def save(job: Job, cue_name: CueName, series: dict[Path, Series], thresholds: list[float]) -> None:
    _folder(job).mkdir(exist_ok=True)
    by_file = {str(path.resolve()): [(float(t), float(score)) for t, score in steps] for path, steps in series.items()}
    content = {"series": by_file, "thresholds": [float(threshold) for threshold in thresholds]}
    (_folder(job) / f"{cue_name}.json").write_text(json.dumps(content), encoding="utf-8")


def load_all(job: Job) -> dict[str, OutOfFold]:
    """By cue name, with resolved paths."""
    found = {}
    for file in sorted(_folder(job).glob("*.json")):
        content = json.loads(file.read_bytes())
        series = {Path(path): [(t, score) for t, score in steps] for path, steps in content["series"].items()}
        found[file.stem] = OutOfFold(series, content["thresholds"])
    return found
