"""Runs `cuewatch serve` while RTSP cameras come and go, and fails unless memory, threads and file handles stay flat.

    python -m benchmarks.soak VIDEO [--minutes 30]

VIDEO shows people walking past a fixed camera. One camera is always on and one never answers. Each minute, a third
comes back and is lost again, a new one is added and removed through the API, and a client reads events and evidence.
Pictures are small and mostly still, and are encoded beforehand, so the soak needs little CPU.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import httpx
import numpy as np
import psutil

from cuewatch_cluster.local.program import free_port
from cuewatch_core.pictures import fitted_wh, resized, size_of
from tests.gateway.harness import parse_events
from tests.gateway.process import Serve
from tests.support.rtsp import RtspServer, wait_until
from tests.support.video import WHOLE_PICTURE, read_pictures, with_noise, write_video

FPS, LOOP_S, ROUND_S, VISIT_S = 5, 120, 60, 20


class Usage(NamedTuple):
    memory_mb: float
    threads: float
    handles: float


ALLOWED_GROWTH = Usage(memory_mb=15, threads=1, handles=2)


def write_footage(video: Path, path: Path) -> Path:
    """The place empty, with three seconds of people soon after the start."""
    pictures = [resized(rgb, fitted_wh(size_of(rgb), 384)) for rgb in read_pictures(video, count=300)[::2]]
    place = np.median(pictures[::6], axis=0)
    second = [with_noise(place, seed, sigma=3) for seed in range(FPS)]
    return write_video(path, second * 10 + pictures[: 3 * FPS] + second * (LOOP_S - 13), fps=FPS, key_every=FPS)


def settings_for(rtsp: RtspServer) -> dict[str, object]:
    sources = {"steady": rtsp.url("steady"), "flaky": rtsp.url("flaky"), "dead": f"rtsp://127.0.0.1:{free_port()}/live"}
    return {
        "defaults": {"zones": [{"name": "street", "rule": "restricted", "polygon": WHOLE_PICTURE}]},
        "cameras": [{"id": id, "source": source} for id, source in sources.items()],
        "models": {"threads": 1},
    }


def wait_for_status(client: httpx.Client, camera_id: str, *statuses: str) -> None:
    def reached() -> bool:
        time.sleep(1)
        return client.get(f"/v1/cameras/{camera_id}/risk").raise_for_status().json()["status"] in statuses

    wait_until(reached, f"{camera_id} to be {statuses[0]}", timeout_s=300)


def play_round(client: httpx.Client, rtsp: RtspServer, footage: Path, visitor: str) -> None:
    with rtsp.camera("flaky", footage), rtsp.camera(visitor, footage) as url:
        leaves_s = time.monotonic() + VISIT_S
        client.post("/v1/cameras", json={"id": visitor, "source": url}).raise_for_status()
        for camera_id in (visitor, "flaky", "steady"):
            wait_for_status(client, camera_id, "online", "degraded")
            client.get(f"/v1/cameras/{camera_id}/picture")
        with client.stream("GET", "/v1/events") as response:
            next(event for event in parse_events(response) if time.monotonic() > leaves_s)
        client.delete(f"/v1/cameras/{visitor}").raise_for_status()
    wait_for_status(client, "flaky", "offline")
    for incident in client.get("/v1/incidents", params={"limit": 3}).raise_for_status().json()["items"]:
        client.get(f"/v1/incidents/{incident['id']}/clip")
    client.get("/metrics").raise_for_status()


def usage_of(process: psutil.Process) -> Usage:
    """Without mapped files, such as the models: the kernel drops their pages when it likes, which could hide a leak."""
    memory = process.memory_info()
    return Usage((memory.rss - getattr(memory, "shared", 0)) / 1e6, process.num_threads(), process.num_fds())


def growth(usages: list[Usage]) -> Usage:
    """From the second quarter to the last, by lowest values: caches fill at first, and a busy spell is a spike."""
    quarter = len(usages) // 4
    early, late = zip(*usages[quarter : 2 * quarter], strict=True), zip(*usages[-quarter:], strict=True)
    return Usage(*(min(new) - min(old) for old, new in zip(early, late, strict=True)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("video", type=Path)
    parser.add_argument("--minutes", type=int, default=30, help="at least 4; short runs count warming up as growth")
    options, usages = parser.parse_args(), []
    if options.minutes < 4:
        parser.error("--minutes must be 4 or more")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        footage, rtsp = write_footage(options.video, folder / "street.mp4"), stack.enter_context(RtspServer(folder))
        stack.enter_context(rtsp.camera("steady", footage))
        serve = stack.enter_context(Serve(folder, settings_for(rtsp)))
        process, started_s = psutil.Process(serve.process.pid), time.monotonic()
        process.cpu_percent()
        print(f"{'minute':>6}{'memory MB':>11}{'threads':>9}{'handles':>9}{'cores':>7}")
        for minute in range(1, options.minutes + 1):
            play_round(serve.client, rtsp, footage, f"visitor-{minute}")
            time.sleep(max(0.0, started_s + minute * ROUND_S - time.monotonic()))
            usages.append(now := usage_of(process))
            cores = process.cpu_percent() / 100
            print(f"{minute:6}{now.memory_mb:11.1f}{now.threads:9}{now.handles:9}{cores:7.2f}", flush=True)
        incidents, log = serve.items("/v1/incidents"), serve.log.read_text(encoding="utf-8")
    grown, clips = growth(usages), sum(incident["clip"] == "ready" for incident in incidents)
    print(f"{len(incidents)} incidents, {clips} with a whole clip.")
    for one in incidents:
        if one["clip"] != "ready":
            print(f"  {one['camera_id']}: {one['kind']} is {one['state']}, and its clip is {one['clip']}.")
    print(f"Growth: {grown.memory_mb:+.1f} MB, {grown.threads:+g} threads, {grown.handles:+g} handles.")
    if "Traceback" in log:
        raise SystemExit(f"The server logged an error:\n{log[log.index('Traceback') :][:4000]}")
    if not clips:
        raise SystemExit("No clip was written, so the soak proves little. Does the video show people?")
    if names := [name for name, rise, limit in zip(Usage._fields, grown, ALLOWED_GROWTH, strict=True) if rise > limit]:
        raise SystemExit(f"Not flat: {', '.join(names)}. Allowed: {ALLOWED_GROWTH}")


if __name__ == "__main__":
    main()
