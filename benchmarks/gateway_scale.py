"""One gateway on Postgres, with 1,000 cameras, 1,000,000 incidents and a month of history.

    python -m benchmarks.gateway_scale

It times lists and history, idle and under 2,000 risk messages a second, and then the event stream, without and with a
stalled client. Postgres, the gateway and the clients share the machine; the clients have a process of their own.
"""

import argparse
import multiprocessing
import random
import socket
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from datetime import datetime
from pathlib import Path

import httpx
import numpy as np
from sqlalchemy import text

from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.cues import nothing
from cuewatch_core.messages import STEP_S
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_gateway.store.risks import history_spans_s
from cuewatch_gateway.views import utc
from tests.gateway.databases import empty_database, postgres
from tests.gateway.harness import KEY, Served, camera, incident, parse_events, risk, running

SITES = 20
_INCIDENTS = """
INSERT INTO incidents (id, revision, camera_id, site, state, kind, start_s, end_s, peak_risk, summary, message, heard_s,
                       acknowledged_s, verdict, note, review_unsent)
SELECT md5(n::text), 3, 'c' || n % :cameras, 's' || n % :cameras % :sites,
       CASE WHEN n % 97 = 0 THEN 'interrupted' ELSE 'closed' END,
       CASE WHEN n % 1009 = 0 THEN 'fire' ELSE (ARRAY['intrusion', 'violence', 'fall'])[n % 3 + 1] END,
       :now - n * :gap, :now - n * :gap + 9, 8.1, 'Signs of violence.', :message, :now - n * :gap,
       CASE WHEN n % 101 > 0 THEN :now END, CASE WHEN n % 11 = 0 THEN n % 7 = 0 END, '', false
FROM generate_series(:count, 1, -1) n
"""
_HISTORY = """
INSERT INTO risk_points (camera_id, step_s, time_s, risk)
SELECT id, :step, (floor(:now / :step) - n) * :step, random() * 4
FROM generate_series(:count, 1, -1) n, cameras ORDER BY n DESC
"""


def fill(served: Served, cameras: int, incidents: int) -> None:
    batch = {
        "sites": [{"id": f"s{n}"} for n in range(SITES)],
        "cameras": [camera(f"c{n}", site=f"s{n % SITES}", tags=[f"t{n % 7}"]) for n in range(cameras)],
    }
    started_s = time.perf_counter()
    served.client.put("/v1/cameras", json=batch).raise_for_status()
    print(f"Applied {cameras:,} cameras in {time.perf_counter() - started_s:.1f} s")
    values = {"now": time.time(), "cameras": cameras, "sites": SITES, "gap": 300 * 86400 / incidents}
    values["message"] = incident("", "").SerializeToString()
    with served.gateway.database.engine.connect().execution_options(isolation_level="AUTOCOMMIT") as connection:
        connection.execute(text(_INCIDENTS), values | {"count": incidents})
        for step_s, span_s in history_spans_s(served.gateway.settings.gateway.retention).items():
            connection.execute(text(_HISTORY), values | {"step": step_s, "count": int(span_s / step_s)})
        connection.execute(text("VACUUM ANALYZE"))
        connection.execute(text("CHECKPOINT"))


def connect(url: str) -> httpx.Client:
    return httpx.Client(base_url=url, headers={"Authorization": f"Bearer {KEY}"}, timeout=60, trust_env=False)


def time_requests(url: str, cameras: int, repeats: int) -> dict[str, float]:
    """The p95 of each request, in ms."""
    paths = [
        *("cameras", "cameras?order=risk", "cameras?site={site}", "cameras?tag=t3", "sites", "cameras/{camera}/risk"),
        *("incidents", "incidents?camera={camera}", "incidents?site={site}&kind=fire", "incidents?state=open"),
        *("incidents?acknowledged=false", "incidents?verdict=true", "incidents?held=true", "incidents?until={month}"),
        *("incidents?camera={camera}&kind=fire", "cameras/{camera}/history", "cameras/{camera}/history?since={day}"),
        "cameras/{camera}/history?since={month}",
    ]
    ago = {name: f"{utc(time.time() - days * 86400):%Y-%m-%dT%H:%M:%SZ}" for name, days in (("day", 1), ("month", 30))}
    choose, client = random.Random(0).randrange, connect(url)
    taken_ms: dict[str, list[float]] = {path: [] for path in paths}
    for path in paths * repeats:
        filled = path.format(camera=f"c{choose(cameras)}", site=f"s{choose(SITES)}", **ago)
        taken_ms[path].append(client.get(f"/v1/{filled}").raise_for_status().elapsed.total_seconds() * 1000)
    return {path: float(np.percentile(times, 95)) for path, times in taken_ms.items()}


def time_events(url: str, seconds: float) -> dict[str, float]:
    """The p95 of the time from a message's making to its event, in ms."""
    delays_s: dict[str, list[float]] = {"incident": [], "risk": []}
    started_s = time.time()
    with connect(url).stream("GET", "/v1/events") as response:
        for event in parse_events(response):
            if event.event in delays_s and time.time() > started_s + 2:
                made = datetime.fromisoformat(event.data["time" if event.event == "risk" else "started_at"])
                delays_s[event.event].append(time.time() - made.timestamp())
            if time.time() > started_s + seconds:
                break
    return {name: round(float(np.percentile(delays, 95)) * 1000) for name, delays in delays_s.items()}


@contextmanager
def flooding(served: Served, cameras: int) -> Iterator[None]:
    """Every camera reports all its cues twice a second, as bytes like Kafka's, and two incidents open each second."""
    sample = risk("", 2.0)
    sample.cues.extend(nothing(name) for name in cue_names() if name not in {cue.name for cue in sample.cues})
    wire, stop, recorder = sample.SerializeToString(), threading.Event(), served.gateway.recorder

    def feed() -> None:
        due_s = time.monotonic()
        while not stop.wait(due_s - time.monotonic()):
            due_s += STEP_S
            recorder.submit(incident(f"live-{due_s}", "c0", state="closed"))
            for n in range(cameras):
                message = Risk.FromString(wire)
                message.camera_id, message.time_s, message.risk = f"c{n}", time.time(), random.uniform(0, 5)
                message.expires_s = message.time_s + 10
                recorder.submit(message)

    thread = threading.Thread(target=feed)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


@contextmanager
def stalled_client(port: int) -> Iterator[None]:
    with socket.create_connection(("127.0.0.1", port)) as client:
        client.sendall(f"GET /v1/events HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {KEY}\r\n\r\n".encode())
        yield


def report_intake(served: Served, seconds: float) -> None:
    heard, started_s, cpu_s = served.gateway.recorder.risks_heard, time.monotonic(), time.process_time()
    ages_s = []
    while time.monotonic() < started_s + seconds:
        time.sleep(0.3)
        with served.gateway.database.read() as session:
            ages_s.append(time.time() - session.scalar(text("SELECT min(heard_s) FROM latest_risks")))
    rate = (served.gateway.recorder.risks_heard - heard) / (taken_s := time.monotonic() - started_s)
    cores = (time.process_time() - cpu_s) / taken_s
    print(f"\nIntake: {rate:,.0f} risk messages/s on {cores:.2f} cores; stalest stored risk {max(ages_s):.1f} s old")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"cameras": 1000, "incidents": 1_000_000, "repeats": 60, "seconds": 20}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        postgres() as server,
        empty_database(server) as url,
        running(
            Path(folder), housekeeping=True, gateway={"database_url": url, "limits": {"requests_per_s": 1e6}}
        ) as served,
        ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as clients,
    ):
        fill(served, options.cameras, options.incidents)
        with flooding(served, options.cameras):
            loaded = clients.submit(time_requests, served.url, options.cameras, options.repeats).result()
            report_intake(served, options.seconds)
            for name, other in (("alone", nullcontext()), ("beside a stalled client", stalled_client(served.port))):
                with other:
                    print(f"Events {name}, p95 ms: {clients.submit(time_events, served.url, options.seconds).result()}")
        served.send(*(risk(f"c{n}", random.uniform(0, 5)) for n in range(options.cameras)))
        idle = clients.submit(time_requests, served.url, options.cameras, options.repeats).result()
    print(f"\n{'GET /v1/, p95 ms':44}{'idle':>8}{'loaded':>8}")
    for path in idle:
        print(f"{path:44}{idle[path]:8.1f}{loaded[path]:8.1f}")


if __name__ == "__main__":
    main()
