"""Draws the figures of `cuewatch eval risk`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_curve

from cuewatch_core.cues import HIGH_RISK, MEDIUM_RISK
from cuewatch_training.risk.clips import DANGER_LABELS
from cuewatch_training.risk.figures import PROMPT_DELAY_S, ClipOutcome, against_normal, cue_peaks


def draw(outcomes: Sequence[ClipOutcome], delays: Mapping[str, Sequence[float | None]], path: Path) -> None:
    figure = Figure(figsize=(12, 9), layout="constrained")
    (roc, peaks), (reliability, delay) = figure.subplots(2, 2)
    _roc(roc, outcomes)
    labels = sorted({one.example.label for one in outcomes})
    _strips(peaks, {label: [o.playback.peak_risk for o in outcomes if o.example.label == label] for label in labels})
    peaks.set(title="Peak risk of each clip (dashed: medium, high)", xlabel="peak risk", xlim=(-0.2, 10.2))
    for name, (truth, scores) in cue_peaks(outcomes).items():
        observed, predicted = calibration_curve(truth, scores, n_bins=5)
        reliability.plot(predicted, observed, marker="o", label=f"{name} ({truth.sum()} clips)")
    reliability.plot([0, 1], [0, 1], color="grey", linestyle=":", label="calibrated")
    reliability.set(title="Calibration of each cue", xlabel="the cue's peak", ylabel="share of clips that show it")
    reliability.legend()
    caught = {label.replace(", ", ",\n"): [s for s in all_s if s is not None] for label, all_s in delays.items()}
    _strips(delay, caught)
    delay.set(title="Delay of the events that were caught", xlabel="seconds from onset to incident")
    for axes, place in ((peaks, MEDIUM_RISK), (peaks, HIGH_RISK), (delay, PROMPT_DELAY_S)):
        axes.axvline(place, color="grey", linestyle="--")
    figure.savefig(path, dpi=100)


def _roc(axes: Axes, outcomes: Sequence[ClipOutcome]) -> None:
    for labels in (DANGER_LABELS, *([label] for label in DANGER_LABELS)):
        chosen, truth = against_normal(outcomes, labels)
        if truth.any() and not truth.all():
            false_share, true_share, _ = roc_curve(truth, [one.playback.peak_risk for one in chosen])
            style = {"color": "black", "label": "any danger"} if len(labels) > 1 else {"label": labels[0], "lw": 1}
            axes.plot(false_share, true_share, **style)
    axes.plot([0, 1], [0, 1], color="grey", linestyle=":", label="chance")
    axes.set(title="Peak risk against normal clips", xlabel="share of normal clips", ylabel="share of dangerous clips")
    axes.legend()


def _strips(axes: Axes, values: Mapping[str, Sequence[float]]) -> None:
    random = np.random.default_rng(0)
    for row, points in enumerate(values.values()):
        axes.scatter(points, row + random.uniform(-0.25, 0.25, len(points)), s=14, alpha=0.6, color="#3f6fb5")
    axes.set_yticks(range(len(values)), list(values), parse_math=False)
    axes.set_ylim(max(len(values), 1) - 0.5, -0.5)
