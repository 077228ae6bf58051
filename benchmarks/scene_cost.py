"""CPU that each reader of the scene service adds to a second of video (limit: 50 ms for crash), networks loaded.

python -m benchmarks.scene_cost $CUEWATCH_DATA/video/everyday/degirum_traffic.mp4 out/vtest.avi
"""

import time
from pathlib import Path

import typer

from cuewatch_core.cue_service import ReaderKind, networks_of
from cuewatch_core.messages import Regions
from cuewatch_core.networks.store import ModelStore, Networks
from cuewatch_core.settings import CueRule, Rules, load_settings
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_services.pipeline.wiring import readers_of
from cuewatch_training.recipes import Job
from cuewatch_training.replay import regions_of


def cpu_ms_per_second(kind: ReaderKind, frames: list[Regions], networks: Networks) -> float:
    rules = Rules(cues=dict.fromkeys(kind.cue_names, CueRule()))
    for spec in networks_of([kind], [rules], ModelStore(load_settings().models)):
        networks.load(spec)
    reader, started = kind.make(Rules(), networks), time.process_time()
    for regions in frames:
        reader.observe(regions)
        if regions.frame.closes_step:
            reader.cues()
    return 1000 * (time.process_time() - started) / (frames[-1].frame.time_s - frames[0].frame.time_s)


def main(videos: list[Path]) -> None:
    settings = load_settings()
    networks = open_networks(settings)
    for video in videos:
        frames = list(regions_of(video, Job.create(video, Path(), settings, networks, seed=0)))
        costs = (f"{kind.cue_names[0]} {cpu_ms_per_second(kind, frames, networks):.1f}" for kind in readers_of("scene"))
        print(f"{video.name}: {', '.join(costs)} CPU-ms a second")


if __name__ == "__main__":
    typer.run(main)
