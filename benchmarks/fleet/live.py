"""`cuewatch serve` on RTSP cameras, one busy to three idle, and then on twice as many as it can serve.

python -m benchmarks.fleet.live out/vtest.avi [--minutes 10] [--cameras 8] [--load 2] [--all-zoned]

Delay is from a frame's time to its risk reaching an event client. The RTSP server and the cameras share the cores.
Under overload, alerts are timed too: on quiet cameras that people visit, and on busy ones whose corner is entered.
"""

import argparse
import math
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from datetime import datetime
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.fleet.alerts import Alarmed, alarmed, onsets_in
from benchmarks.fleet.footage import Footage
from cuewatch_core.cores import usable_cores
from tests.gateway.harness import parse_events
from tests.gateway.process import Serve
from tests.support.rtsp import RtspServer
from tests.support.video import WHOLE_PICTURE

FEW, STREAMS_OF_A_KIND = 4, 4
SETTLE_S, OVERLOAD_S, LONGEST_ALERT_S = 20, 400, 15
# An overloaded camera is seen at its key frames, so entries are spread over the 50 pictures between two.
LATE_PICTURES = (0, 17, 34)
MOST_STOLEN_PERCENT = 3
ZONES = {
    "visits": {"name": "all", "rule": "restricted", "polygon": WHOLE_PICTURE},
    "busy": {"name": "corner", "rule": "restricted", "polygon": [[0, 0.2], [0.3, 0.2], [0.3, 1], [0, 1]]},
}


class Load(NamedTuple):
    cores: float
    peak_mb: float
    dropped: float


def kind_of(number: int) -> str:
    return "idle" if number % 4 else "busy"


class Fleet:
    def __init__(self, serve: Serve, urls: dict[str, list[str]], zones: list[dict[str, Any]]) -> None:
        self._serve, self._urls, self._zones = serve, urls, zones
        self._process = psutil.Process(serve.process.pid)
        self._count = 0
        self._alarmed: dict[str, Alarmed] = {}

    def grow_to(self, count: int) -> None:
        for number in range(self._count, count):
            source = self._urls[kind_of(number)][number // 4 % STREAMS_OF_A_KIND]
            camera = {"id": f"c{number}", "source": source, "zones": self._zones}
            self._serve.client.post("/v1/cameras", json=camera).raise_for_status()
        self._count = count
        time.sleep(SETTLE_S)

    def add_alarmed(self, one: Alarmed) -> None:
        self._serve.client.post("/v1/cameras", json=one.camera).raise_for_status()
        self._alarmed[one.name] = one

    def time_alerts(self, seconds: float) -> None:
        since_s = time.time()
        self.watch(seconds)
        for scene in (*ZONES, "all"):
            cameras = [one for one in self._alarmed.values() if scene in (one.name.split("-")[1], "all")]
            entries = [entry for one in cameras for entry in one.entries(since_s, time.time() - LONGEST_ALERT_S)]
            # A missed entry counts as the latest of all.
            median_s, p95_s = np.quantile([one.delay_s for one in entries], (0.5, 0.95), method="inverted_cdf")
            missed = [one for one in entries if math.isinf(one.delay_s)]
            print(
                f"  alerts on {scene} cameras: median {median_s:.1f} s, p95 {p95_s:.1f} s;",
                f"{len(missed)} of {len(entries)} missed, {sum(one.was_called_calm for one in missed)} with a low risk",
            )

    def watch(self, seconds: float) -> Load:
        """Prints what happened."""
        dropped, delays, heard, peak_mb = self._dropped(), defaultdict(list), set(), 0.0
        ends_s = time.time() + seconds
        self._process.cpu_percent()
        psutil.cpu_times_percent()
        with self._serve.client.stream("GET", "/v1/events") as response:
            for event in parse_events(response):
                if (now_s := time.time()) > ends_s:
                    break
                if one := self._alarmed.get(event.data.get("camera_id")):
                    if event.event == "incident" and (event.data["kind"], event.data["revision"]) == ("intrusion", 1):
                        one.heard_s.append(now_s)
                    elif event.event == "risk" and event.data["level"] == "low":
                        one.calm_s.append(datetime.fromisoformat(event.data["time"]).timestamp())
                elif event.event == "risk" and event.data["risk"] is not None:
                    heard.add(camera_id := event.data["camera_id"])
                    judged_s = datetime.fromisoformat(event.data["time"]).timestamp()
                    delays[kind_of(int(camera_id[1:]))].append(now_s - judged_s)
                    peak_mb = max(peak_mb, self._process.memory_info().rss / 1e6)
        cores, dropped = self._process.cpu_percent() / 100, self._dropped() - dropped
        if (stolen := getattr(psutil.cpu_times_percent(), "steal", 0)) > MOST_STOLEN_PERCENT:
            print(f"The host gave {stolen:.0f}% of this machine's time to others, which spoils the next figures.")
        lags = ", ".join(f"{kind} {np.quantile(all_s, 0.95):.2f} s" for kind, all_s in sorted(delays.items()))
        longest_s = max(map(max, delays.values()))
        served = f"{len(heard)} of {self._count} cameras served, beside {len(self._alarmed)} whose alerts are timed"
        print(f"{served}, for {seconds:.0f} s on {cores:.2f} cores in {peak_mb:.0f} MB;")
        print(f"  p95 delay {lags}, longest {longest_s:.1f} s; {dropped:.0f} dropped", flush=True)
        return Load(cores, peak_mb, dropped)

    def _dropped(self) -> float:
        families = text_string_to_metric_families(self._serve.client.get("/metrics").raise_for_status().text)
        return sum(one.value for family in families for one in family.samples if "dropped_frames" in one.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sample", type=Path)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument(
        "--cameras",
        type=int,
        choices=range(8, 257, 4),
        default=8,
        metavar="N",
        help="a multiple of 4 that it can carry",
    )
    parser.add_argument("--load", type=float, default=2, help="the overload, in multiples of what the cores can serve")
    parser.add_argument("--all-zoned", action="store_true", help="give every camera a zone, so that none is favoured")
    options = parser.parse_args()
    footage, urls = Footage(options.sample, options.sample.parent / "bench"), defaultdict(list)
    videos = {(scene, late): footage.path(scene, late) for late, scene in product(LATE_PICTURES, ZONES)}
    onsets_s = {video: onsets_in(video, ZONES[scene]) for (scene, _), video in videos.items()}
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        rtsp = stack.enter_context(RtspServer(folder))
        for number in range(STREAMS_OF_A_KIND):
            for kind in ("busy", "idle"):
                urls[kind].append(stack.enter_context(rtsp.camera(f"{kind}-{number}", footage.path(kind))))
            time.sleep(1.3)
        fleet = Fleet(stack.enter_context(Serve(folder, {})), urls, [ZONES["busy"]] if options.all_zoned else [])
        fleet.grow_to(FEW)
        few_mb = fleet.watch(SETTLE_S).peak_mb
        fleet.grow_to(options.cameras)
        cores, all_mb, dropped = fleet.watch(60 * options.minutes)
        if dropped:
            parser.exit(1, "These cameras are too many already, so what they cost is unknown. Try fewer --cameras.\n")
        print(f"  {(all_mb - few_mb) / (options.cameras - FEW):.0f} MB for each further camera")
        for (scene, late), video in videos.items():
            camera = alarmed(rtsp, f"alarmed-{scene}-{late}", video, ZONES[scene], onsets_s[video])
            fleet.add_alarmed(stack.enter_context(camera))
            time.sleep(3.3)
        fleet.grow_to(round(options.load * options.cameras * usable_cores() / cores) - len(videos))
        fleet.time_alerts(OVERLOAD_S)


if __name__ == "__main__":
    main()
