"""Prints how a behaviour cue's peak scores separate clips."""

from collections.abc import Callable, Sequence

import numpy as np

from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.metrics import auc, auc_interval, calibration_error


def print_figures(
    name: str,
    examples: Sequence[Example],
    truth_of: Callable[[str], bool | None],
    peaks: np.ndarray,
    alarms: np.ndarray | None = None,
) -> None:
    labels, sources, groups = (
        np.array([getattr(e, field) for e in examples]) for field in ("label", "source", "group")
    )
    verdicts = [truth_of(label) for label in labels]
    labelled, truth = np.array([verdict is not None for verdict in verdicts]), np.array(verdicts, bool)

    def line(title: str, rows: np.ndarray) -> None:
        if truth[rows].any() and not truth[rows].all():
            low, high = auc_interval(truth[rows], peaks[rows], list(groups[rows]))
            counts = f"{truth[rows].sum()} against {(~truth[rows]).sum()}"
            print(f"  {title}: AUC {auc(truth[rows], peaks[rows]):.3f} ({low:.3f} to {high:.3f}), {counts}")

    print(f"{name}: calibration error {calibration_error(truth[labelled], peaks[labelled]):.3f}")
    line("all clips", labelled)
    # Telling one collection from another is easy, and proves nothing.
    mixed = [source for source in sorted(set(sources)) if len(set(truth[labelled & (sources == source)])) == 2]
    line(f"collections with both classes ({', '.join(mixed)})", labelled & np.isin(sources, mixed))
    for source in mixed:
        line(source, labelled & (sources == source))
    for label in sorted(set(labels[truth])):
        line(f"{label} against normal", np.isin(labels, [label, NORMAL]))
    if alarms is not None:
        for source, label in sorted(set(zip(sources, labels, strict=True))):
            rows = (sources == source) & (labels == label)
            print(f"  at its threshold: {alarms[rows].sum()} of {rows.sum()} {source} {label}")
