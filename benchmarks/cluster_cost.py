"""CPU for one camera, embedded and in the cluster (limit: 1.3 times), its Kafka traffic, and the sizing table.

python -m benchmarks.cluster_cost out/vtest.avi
"""

import os
import shutil
import sys
import time
from collections import Counter
from dataclasses import astuple
from itertools import islice
from pathlib import Path

import av
import httpx
import numpy as np
import typer
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.cluster_sizing import Cost, sizing_table
from benchmarks.usage import cpu_s_of, family_of
from cuewatch_cluster.local.program import Program, free_port
from cuewatch_cluster.local.servers import running
from cuewatch_cluster.local.system import CUEWATCH, local_system, scratch_folder

LIMIT = 1.3
SETTLE_S = 8
IDLE_CAMERAS = 6
_DROPPED = "dropped frames"


def cpu_s(program: Program) -> float:
    return cpu_s_of(family_of(program.process.pid))


def megabytes(program: Program) -> float:
    return sum(one.memory_full_info().pss for one in family_of(program.process.pid)) / 1e6


def counters(programs: dict[str, Program], api: httpx.Client) -> Counter[str]:
    """Bytes written to each topic, and frames dropped."""
    found: Counter[str] = Counter()
    ports = [port for one in programs.values() if (port := one.environment.get("CUEWATCH_CLUSTER__METRICS_PORT"))]
    for url in [f"http://127.0.0.1:{port}" for port in ports] or ["/metrics"]:
        for family in text_string_to_metric_families(api.get(url).raise_for_status().text):
            for sample in family.samples:
                if sample.name in ("cuewatch_published_bytes_total", "cuewatch_dropped_frames_total"):
                    found[sample.labels.get("topic", _DROPPED)] += sample.value
    return found


def write_idle(video: Path, path: Path) -> None:
    """The video's background, with sensor noise."""
    with av.open(str(video)) as source:
        place = np.median([frame.to_ndarray(format="rgb24") for frame in islice(source.decode(video=0), 0, 300, 20)], 0)
    with av.open(str(path), "w") as target:
        stream = target.add_stream("libx264", rate=10, width=place.shape[1], height=place.shape[0])
        for seed in range(50):
            picture = (place + np.random.default_rng(seed).normal(0, 3, place.shape)).clip(0, 255).astype(np.uint8)
            target.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        target.mux(stream.encode())


def sample(programs: dict[str, Program], api: httpx.Client, seconds: float) -> Cost:
    sent = counters(programs, api)
    before, began_s = {name: cpu_s(one) for name, one in programs.items()}, time.monotonic()
    time.sleep(seconds)
    used, seconds = {name: cpu_s(one) - before[name] for name, one in programs.items()}, time.monotonic() - began_s
    traffic = counters(programs, api) - sent
    if dropped := traffic.pop(_DROPPED, 0):
        print(
            f"  {dropped:.0f} frames were dropped, so the next figure is too low: use fewer cameras, or a quiet machine"
        )
    return Cost(
        {name: value / seconds for name, value in used.items()},
        {name: megabytes(one) for name, one in programs.items()},
        {topic: count / seconds for topic, count in traffic.items()},
    )


def each_of(cameras: int, loaded: Cost, empty: Cost) -> Cost:
    parts = zip(astuple(loaded), astuple(empty), strict=True)
    return Cost(*({key: (more[key] - less.get(key, 0)) / cameras for key in more} for more, less in parts))


def show(title: str, cost: Cost) -> None:
    print(f"  {title}")
    for unit, values, scale in zip(("CPU ms/s", "MB", "bytes/s into Kafka"), astuple(cost), (1000, 1, 1), strict=True):
        if values:
            parts = ", ".join(f"{name} {scale * value:,.0f}" for name, value in values.items())
            print(f"    {scale * sum(values.values()):,.0f} {unit} ({parts})", flush=True)


def measure(programs: dict[str, Program], url: str, key: str, videos: dict[Path, int], seconds: int) -> list[Cost]:
    """The system without cameras, then one more camera of each video. `videos` says how many of each to play."""
    with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60) as api:
        time.sleep(2)
        costs = [empty := sample(programs, api, seconds / 2)]
        show("Without cameras", empty)
        for video, cameras in videos.items():
            ids = [f"{video.stem}-{number}" for number in range(cameras)]
            for camera_id in ids:
                api.post("/v1/cameras", json={"id": camera_id, "source": str(video)}).raise_for_status()
            time.sleep(SETTLE_S)
            costs.append(each_of(cameras, sample(programs, api, seconds), empty))
            show(f"Each of {cameras} {video.stem} cameras", costs[-1])
            for camera_id in ids:
                api.delete(f"/v1/cameras/{camera_id}").raise_for_status()
    return costs


def main(video: Path, cameras: int = 2, seconds: int = 16, tools: Path = Path(".tools")) -> None:
    """`cameras` is the number of busy ones."""
    os.environ |= {"CUEWATCH_MODELS__THREADS": "1", "OMP_NUM_THREADS": "1"}
    os.environ["PATH"] = f"{tools.resolve() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    with scratch_folder() as folder:
        idle, busy, config, port = folder / "idle.mp4", folder / f"busy{video.suffix}", folder / "c.yaml", free_port()
        write_idle(video, idle)
        shutil.copy(video, busy)
        config.write_text(f"gateway: {{media_dir: {folder}}}", encoding="utf-8")
        command = [*CUEWATCH, "serve", f"--config={config}", f"--data-dir={folder / 'data'}", f"--port={port}"]
        key, videos = os.urandom(16).hex(), {idle: IDLE_CAMERAS, busy: cameras}
        print("Embedded")
        with running(serve := Program(command, folder / "serve.log", "Console:", {"CUEWATCH_ADMIN_KEY": key})):
            embedded = measure({"serve": serve}, f"http://127.0.0.1:{port}", key, videos, seconds)
        print("Cluster")
        with local_system(tools.resolve(), config, free_port(), minimal=True) as system:
            cluster = measure(system.programs, system.url, system.admin_key, videos, seconds)
    ratios = [sum(ours.cores.values()) / sum(its.cores.values()) for ours, its in zip(cluster, embedded, strict=True)]
    print(
        f"\nThe cluster's CPU against the embedded mode's: busy camera {ratios[2]:.2f}x, idle camera {ratios[1]:.2f}x"
    )
    print(f"\n{sizing_table(*cluster)}")
    sys.exit(ratios[2] > LIMIT)


if __name__ == "__main__":
    typer.run(main)
