"""CPU for one camera, embedded and in the cluster (limit: 1.5 times), and its Kafka traffic, busy and idle.

python benchmarks/cluster_cost.py out/vtest.avi
"""

import os
import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

import av
import httpx
import numpy as np
import psutil
import typer
from prometheus_client.parser import text_string_to_metric_families

from cuewatch.cluster.local.program import Program, free_port
from cuewatch.cluster.local.servers import running
from cuewatch.cluster.local.system import CUEWATCH, local_system, scratch_folder

LIMIT = 1.5
SETTLE_S = 12


def cpu_s(program: Program) -> float:
    total = 0.0
    parent = psutil.Process(program.process.pid)
    for process in (parent, *parent.children(recursive=True)):
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def megabytes(program: Program) -> float:
    parent = psutil.Process(program.process.pid)
    return sum(one.memory_full_info().pss for one in (parent, *parent.children(recursive=True))) / 1e6


def counters(programs: Iterable[Program]) -> Counter[str]:
    found: Counter[str] = Counter()
    for port in filter(None, (one.environment.get("CUEWATCH_CLUSTER__METRICS_PORT") for one in programs)):
        for family in text_string_to_metric_families(httpx.get(f"http://127.0.0.1:{port}", timeout=60).text):
            for sample in family.samples:
                if sample.name in ("cuewatch_published_bytes_total", "cuewatch_dropped_frames_total"):
                    found[sample.labels.get("topic", "dropped frames")] += sample.value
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


def measure(programs: dict[str, Program], url: str, key: str, videos: list[Path], cameras: int, seconds: int) -> float:
    """Prints each phase, and returns the CPU milliseconds a second that one more busy camera costs."""
    api, totals = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {key}"}, timeout=60), []
    for video in (None, *videos):
        ids = [f"{video.stem}-{number}" for number in range(cameras)] if video else []
        for camera_id in ids:
            api.post("/v1/cameras", json={"id": camera_id, "source": str(video)}).raise_for_status()
        time.sleep(SETTLE_S)
        sent, before = counters(programs.values()), {name: cpu_s(one) for name, one in programs.items()}
        time.sleep(seconds)
        used = {name: 1000 * (cpu_s(one) - before[name]) / seconds for name, one in programs.items()}
        totals.append(sum(used.values()))
        print(f"  {len(ids)} {video.stem if video else 'cameras'}: {totals[-1]:.0f} CPU ms/s", end=" ")
        print({name: round(value) for name, value in used.items()})
        if ids and (traffic := counters(programs.values()) - sent):
            print(
                "    for each camera, each second:", {key: round(n / seconds / cameras) for key, n in traffic.items()}
            )
        for camera_id in ids:
            api.delete(f"/v1/cameras/{camera_id}").raise_for_status()
    print("  MB:", {name: round(megabytes(one)) for name, one in programs.items()}, flush=True)
    return (totals[-1] - totals[0]) / cameras


def main(video: Path, cameras: int = 2, seconds: int = 30, tools: Path = Path(".tools")) -> None:
    os.environ |= {"CUEWATCH_MODELS__THREADS": "1", "OMP_NUM_THREADS": "1"}
    with scratch_folder() as folder:
        videos, config, port = [folder / "idle.mp4", folder / f"busy{video.suffix}"], folder / "c.yaml", free_port()
        write_idle(video, videos[0])
        shutil.copy(video, videos[1])
        config.write_text(f"gateway: {{media_dir: {folder}}}")
        command = [*CUEWATCH, "serve", f"--config={config}", f"--data-dir={folder / 'data'}", f"--port={port}"]
        key = os.urandom(16).hex()
        print("Embedded")
        with running(serve := Program(command, folder / "serve.log", "Console:", {"CUEWATCH_ADMIN_KEY": key})):
            embedded = measure({"serve": serve}, f"http://127.0.0.1:{port}", key, videos, cameras, seconds)
        print("Cluster")
        with local_system(tools.resolve(), config, free_port(), minimal=True) as system:
            cluster = measure(system.programs, system.url, system.admin_key, videos, cameras, seconds)
    print(f"One busy camera: {embedded:.0f} CPU ms/s embedded, {cluster:.0f} in the cluster, {cluster / embedded:.2f}x")
    sys.exit(cluster > LIMIT * embedded)


if __name__ == "__main__":
    typer.run(main)
