"""Scores prompts that describe a state, at the model-labelled moments of `examples/scene_states.csv`.

python -m benchmarks.scene_states DATA
"""

import csv
import sys
from pathlib import Path

import numpy as np

from cuewatch_core.settings import Prompt, Rules, Settings, Zone
from cuewatch_services.detector.prompts.scoring import STATE_THRESHOLD, PromptScorer
from cuewatch_services.pipeline.replay import frames_of
from cuewatch_services.pipeline.runtime import open_networks


def pictures_at(path: Path, times_s: list[float], settings: Settings) -> list[np.ndarray]:
    """The last picture that analysis was given by each time."""
    latest = {}
    for frame in frames_of(path, Rules(), settings):
        if frame.rgb is not None:
            latest |= {time_s: frame.rgb for time_s in times_s if frame.time_s <= time_s + 0.1}
    return [latest[time_s] for time_s in times_s]


def main(data: Path) -> None:
    settings = Settings()
    with (Path(__file__).parents[1] / "examples/scene_states.csv").open(encoding="utf-8") as file:
        cases = list(csv.DictReader(file))
    print("| Prompt | Opposite | When true | When false | Right at the threshold |\n|---|---|---|---|---|")
    for case in cases:
        x1, y1, x2, y2 = map(float, (case["box"] or "0 0 1 1").split())
        zone = Zone(name="it", rule="count", polygon=((x1, y1), (x2, y1), (x2, y2), (x1, y2)))
        prompt = Prompt(text=case["text"], opposite=case["opposite"], zone=zone.name)
        scorer = PromptScorer([prompt], open_networks(settings))
        true_s, false_s = (list(map(float, case[column].split())) for column in ("true_s", "false_s"))
        pictures = pictures_at(data / case["path"], true_s + false_s, settings)
        scores = np.array([scorer.score(rgb, {prompt: [zone]})[prompt].best for rgb in pictures])
        true, false = np.split(scores, [len(true_s)])
        right = (true >= STATE_THRESHOLD).sum() + (false < STATE_THRESHOLD).sum()
        ranges = " | ".join(f"{side.min():.2f}-{side.max():.2f}" for side in (true, false))
        print(f"| {prompt.text} | {prompt.opposite} | {ranges} | {right} of {len(scores)} |")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
