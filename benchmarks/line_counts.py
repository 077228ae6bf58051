"""Compares a scan's line counts with those of ground-truth tracks in MOT format.

    python -m benchmarks.line_counts PETS09-S2L1.mp4 PETS09-S2L1.txt

A true crossing is a step of the feet between a line's ends. One that is undone within a second is left out.
"""

import argparse
from collections import Counter
from pathlib import Path

import av
import numpy as np

import cuewatch
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.settings import Settings, load_settings

LINES = {
    "left": [[0.3, 0], [0.3, 1]],
    "middle": [[0.5, 0], [0.5, 1]],
    "right": [[0.7, 0], [0.7, 1]],
    "far right": [[0.85, 0], [0.85, 1]],
    "across": [[0, 0.45], [1, 0.45]],
    "across, near": [[0, 0.6], [1, 0.6]],
    "diagonal": [[0.2, 0.3], [0.9, 0.75]],
    "short": [[0.6, 0.35], [0.6, 0.55]],
}


def true_counts(rows: np.ndarray, size_wh: tuple[int, int], fps: float, points: list[list[float]]) -> Counter[str]:
    """`rows` are frame, id, left, top, width and height."""
    first, second = np.array(points)
    along, counts = second - first, Counter[str]()
    for track_id in np.unique(rows[:, 1]):
        track = rows[rows[:, 1] == track_id]
        feet = ((track[:, 2:4] + track[:, 4:6] * (0.5, 1)) / size_wh).clip(0, 1)
        right = (feet - first) @ (-along[1], along[0])
        kept: list[tuple[float, str]] = []
        for step in np.flatnonzero((right[1:] > 0) != (right[:-1] > 0)):
            met = feet[step] + (feet[step + 1] - feet[step]) * right[step] / (right[step] - right[step + 1])
            if 0 <= (met - first) @ along <= along @ along:
                is_undone = kept and track[step, 0] - kept[-1][0] < fps
                kept = kept[:-1] if is_undone else [*kept, (track[step, 0], "in" if right[step + 1] > 0 else "out")]
        counts.update(direction for _, direction in kept)
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("truth", type=Path)
    parser.add_argument("--config", type=Path, help="settings whose `defaults.lines` replace the usual eight")
    arguments = parser.parse_args()
    own = arguments.config and load_settings(arguments.config).defaults.lines
    lines = {line.name: line.points for line in own} if own else LINES
    rows = np.loadtxt(arguments.truth, delimiter=",")
    rows = rows[rows[:, 6] != 0]
    with av.open(arguments.video) as container:
        stream = container.streams.video[0]
        size_wh, fps = (stream.codec_context.width, stream.codec_context.height), float(stream.average_rate or 1)
    rules = {
        "lines": [{"name": name, "points": points} for name, points in lines.items()],
        "cues": dict.fromkeys(set(cue_names()) - {"person"}, "off"),
    }
    result = cuewatch.scan(arguments.video, Settings(defaults=rules))
    print("| Line | True in, out | Counted in, out | Error of the total |\n|---|---|---|---|")
    for name, points in lines.items():
        true, found = true_counts(rows, size_wh, fps, points), result.counts[name]["person"]
        error = f"{sum(found.values()) / true.total() - 1:+.0%}" if true else ""
        print(f"| {name} | {true['in']}, {true['out']} | {found['in']}, {found['out']} | {error} |")


if __name__ == "__main__":
    main()
