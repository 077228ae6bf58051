"""Are events caught as often, and as soon, after a minute in which nothing moved?

python -m benchmarks.fleet.waking DATA

Each clip is scanned twice, encoded alike: as it is, and after 60 s of its first picture with sensor noise.
"""

import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import av

import cuewatch
from benchmarks.fleet.footage import write_stream
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.risk.clips import DANGER_LABELS

CLIPS_OF_A_LABEL, LONGEST_S = 8, 15
# Off the beat of the key frames, so that the event begins in the middle of a doze.
STILL_S = 60.7


def opened_s(video: Path, still_s: float, folder: Path) -> float | None:
    """When the first incident opens, from the clip's own start."""
    with av.open(video) as container:
        fps = round(float(container.streams.video[0].average_rate or 15))
        frames = [frame for frame in container.decode(video=0) if frame.time < LONGEST_S]
    pictures = [frame.to_ndarray(format="rgb24", width=frame.width & ~1, height=frame.height & ~1) for frame in frames]
    held = round(still_s * fps)
    incidents = cuewatch.scan(write_stream(folder / "clip.mp4", pictures[:1] * held + pictures, fps=fps)).incidents
    return incidents[0].start_s - held / fps if incidents else None


def main(data: Path) -> None:
    by_label = defaultdict(list)
    for example in load_examples(data, "video"):
        by_label[example.label].append(example.path)
    print("| Label | Clips | Caught as it is | Caught after stillness | Most added delay |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for label in DANGER_LABELS:
            videos = by_label[label][:: max(1, len(by_label[label]) // CLIPS_OF_A_LABEL)][:CLIPS_OF_A_LABEL]
            pairs = [[opened_s(video, still_s, Path(folder)) for still_s in (0, STILL_S)] for video in videos]
            plain, woken = (sum(pair[column] is not None for pair in pairs) for column in (0, 1))
            added_s = max((late - soon for soon, late in pairs if soon is not None and late is not None), default=0)
            print(f"| {label} | {len(pairs)} | {plain} | {woken} | {max(added_s, 0):.1f} s |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
