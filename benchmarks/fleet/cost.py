"""CPU for a second of video, and peak memory, on busy and idle cameras. Start-up is left out.

python -m benchmarks.fleet.cost out/vtest.avi [busy SCENE...]
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import cuewatch
from benchmarks.fleet.footage import SECONDS, Footage
from benchmarks.fleet.peer import decode, export_peer, peer
from cuewatch_core.networks.store import MODEL_FILE

SCENES = ("busy", "crowd", "idle", "idle-clock", "idle-rare-keys")
ROUNDS = 3
_SETTLING_S = 12


def cost_ms(watch: Callable[[Path], object], video: Path) -> float:
    started = time.process_time()
    watch(video)
    return 1000 * (time.process_time() - started) / SECONDS


def settled_cost_ms(video: Path) -> float:
    """Without a camera's first seconds, in which even an idle one is studied closely."""
    whole, start = cost_ms(cuewatch.scan, video), cost_ms(partial(cuewatch.scan, duration_s=_SETTLING_S), video)
    return (whole - start) * SECONDS / (SECONDS - _SETTLING_S)


def measure(video: Path, peer_folder: Path) -> tuple[float, float, float, float]:
    """The floor, the peer and Cuewatch take turns, so that a change in the machine's speed meets all three."""
    cuewatch.scan(video)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    detect = peer(peer_folder)
    rounds = [(cost_ms(decode, video), cost_ms(detect, video), settled_cost_ms(video)) for _ in range(ROUNDS)]
    floor, plain, ours = map(median, zip(*rounds, strict=True))
    return floor, plain, ours, peak_mb


def main(sample: Path, scenes: Sequence[str]) -> None:
    folder = sample.parent / "bench"
    footage, costs = Footage(sample, folder), {}
    print("| Scene | Decoding alone | Peer | Cuewatch | Peak memory |\n|---|---|---|---|---|")
    # A process for each job, so that each peak of memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        if not (folder / "peer" / MODEL_FILE).exists():
            pool.apply(export_peer, [folder / "peer"])
        for scene in scenes:
            video = pool.apply(footage.path, [scene])
            floor, plain, ours, peak_mb = costs[scene] = pool.apply(measure, [video, folder / "peer"])
            print(f"| {scene} | {floor:.0f} ms | {plain:.0f} ms | {ours:.0f} ms | {peak_mb:.0f} MB |", flush=True)
    busy = costs["busy"]
    print(f"busy: {busy[2] / busy[1]:.2f}x the peer's cost")
    for scene in (scene for scene in scenes if scene.startswith("idle")):
        idle = costs[scene]
        fleet = (busy[1] + 3 * idle[1]) / (busy[2] + 3 * idle[2])
        print(f"{scene}: {idle[2] / idle[0]:.2f}x the floor; three to one busy give {fleet:.2f}x the peer's cameras")


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2:] or SCENES)
