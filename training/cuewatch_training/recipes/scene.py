"""The object graph behind `congestion`, the refined vehicle class and attention. `eval` runs the ablation."""

import json

import numpy as np

from cuewatch_core.errors import InputError
from cuewatch_services.scene.congestion import WEIGHTS_FILE
from cuewatch_training import out_of_fold
from cuewatch_training.metrics import FOLDS
from cuewatch_training.recipes import Job
from cuewatch_training.scene.graph_fit import FULL, VARIANTS, fit_graph
from cuewatch_training.scene.graph_study import Study, congestion_series

_ONE_FOLD = "all the traffic falls in one fold; figures need footage from more cameras"


def train(job: Job) -> None:
    study = Study.gather(job)
    np.savez(job.out / WEIGHTS_FILE, allow_pickle=False, **fit_graph(study.samples, FULL, job.seed))
    print(f"Wrote {job.out / WEIGHTS_FILE} from {len(study.samples)} pictures")
    if not (readings := study.held_out(FULL)):
        print(_ONE_FOLD.capitalize())
        return
    _show({"detector": study.detector_figures(), FULL: study.figures(readings)})
    if study.videos:
        series = {video.example.path: congestion_series(video, readings) for video in study.videos}
        out_of_fold.save(job, "congestion", series, [0.0] * FOLDS)


def evaluate(job: Job) -> None:
    study = Study.gather(job)
    table = {"detector": study.detector_figures()}
    for variant in VARIANTS:
        if not (readings := study.held_out(variant)):
            raise InputError(f"{job.data}: {_ONE_FOLD}")
        table[variant] = study.figures(readings)
    _show(table)
    (job.out / "scene.json").write_text(json.dumps(table, indent=2), encoding="utf-8")


def _show(table: dict[str, dict[str, float]]) -> None:
    for name, figures in table.items():
        if figures:
            print(f"{name}: {', '.join(f'{key} {round(value, 3)}' for key, value in figures.items())}")
