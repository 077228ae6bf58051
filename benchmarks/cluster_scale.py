"""Whether the discriminator and the gateway keep up with 1,000 cameras, and on how many cores.

python -m benchmarks.cluster_scale out/vtest.avi [--cameras 700] [--mqtt]

The cameras are simulated in real time: a fifth repeat the video's real cue reports, and the rest see nothing.
"""

import json
import os
import sys
import time
from contextlib import ExitStack, closing
from itertools import takewhile
from pathlib import Path

import httpx
import typer

from benchmarks.cluster_cost import cpu_s, megabytes
from cuewatch_cluster.local import servers
from cuewatch_cluster.local.program import Program, free_port
from cuewatch_cluster.local.system import CUEWATCH, SERVICE_READY, own_ports, scratch_folder
from cuewatch_core.cluster.publisher import Publisher
from cuewatch_core.cluster.reading import read_compacted
from cuewatch_core.cluster.topics import CAMERAS, CUES, create_topics
from cuewatch_core.cues import nothing
from cuewatch_core.messages import STEP_S
from cuewatch_core.settings import Settings
from cuewatch_core.settings.cluster import KafkaSettings
from cuewatch_core.v1.cues_pb2 import CueReport
from cuewatch_services.pipeline.replay import frames_of, replay
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_services.pipeline.wiring import REPORTING_SERVICES, build_service
from tests.mqtt.broker import Broker

BUSY_EVERY = 5
PATIENCE_S = 60


def real_steps(video: Path) -> list[list[CueReport]]:
    settings = Settings()
    rules, networks = settings.defaults, open_networks(settings)
    services = [build_service(name, settings, networks) for name in REPORTING_SERVICES[1:]]
    frames = takewhile(lambda frame: frame.time_s < 10, frames_of(video, rules, settings))
    # The end's reports are not a whole step, and the discriminator would wait for the rest.
    *heard, _end = replay(frames, rules, settings, networks, services)
    return [step for messages in heard if (step := [one for one in messages if isinstance(one, CueReport)])]


def simulate(kafka: KafkaSettings, ids: list[str], steps: list[list[CueReport]], seconds: int) -> None:
    quiet = [
        CueReport(service=one.service, status=one.status, cues=[nothing(c.name) for c in one.cues]) for one in steps[0]
    ]
    start_s = time.time()
    with closing(Publisher(kafka)) as publisher:
        for step in range(round(seconds / STEP_S)):
            time_s = start_s + step * STEP_S
            time.sleep(max(0, time_s - time.time()))
            for number, camera_id in enumerate(ids):
                for report in quiet if number % BUSY_EVERY else steps[(step + number) % len(steps)]:
                    report.camera_id, report.time_s = camera_id, time_s
                    publisher.send(CUES, camera_id, report)


def main(
    video: Path,
    cameras: int = 1000,
    seconds: int = 30,
    replicas: int = 1,
    mqtt: bool = False,
    tools: Path = Path(".tools"),
) -> None:
    os.environ["PATH"] = f"{tools.resolve() / 'bin'}{os.pathsep}{os.environ['PATH']}"
    steps, ids, key = real_steps(video), [f"camera-{number}" for number in range(cameras)], os.urandom(16).hex()
    kafka_port, postgres_port, port = free_port(), free_port(), free_port()
    kafka = KafkaSettings(brokers=f"127.0.0.1:{kafka_port}")
    shared = {
        "CUEWATCH_CLUSTER__KAFKA__BROKERS": kafka.brokers,
        "CUEWATCH_GATEWAY__DATABASE_URL": servers.database_url(postgres_port),
        "CUEWATCH_GATEWAY__PORT": str(port),
        "CUEWATCH_GATEWAY__SECRET_KEY": key,
        "CUEWATCH_ADMIN_KEY": key,
        "OMP_NUM_THREADS": "1",
    }
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder())
        # No ingest runs, so these addresses are never opened.
        settings: dict[str, object] = {"cameras": [{"id": id, "source": f"rtsp://camera.example/{id}"} for id in ids]}
        if mqtt:
            broker = stack.enter_context(Broker(folder))
            heard = stack.enter_context(broker.listener("cuewatch/cameras/+/risk"))
            settings["mqtt"] = broker.settings(ca_file=str(broker.certificate))
        (folder / "c.yaml").write_text(json.dumps(settings), encoding="utf-8")
        programs = {}
        for number, name in enumerate(["gateway", *["discriminator"] * replicas]):
            command = [*CUEWATCH, "run", name, f"--config={folder / 'c.yaml'}", f"--data-dir={folder}"]
            programs[f"{name}-{number}"] = Program(
                command, folder / f"{number}.log", SERVICE_READY, shared | own_ports()
            )
        services = list(programs.values())
        programs["kafka"] = stack.enter_context(servers.kafka(tools.resolve(), folder, kafka_port))
        programs["postgres"] = stack.enter_context(servers.postgres(folder, postgres_port))
        create_topics(kafka)
        stack.enter_context(servers.running(*services))
        while len(read_compacted(kafka, CAMERAS, range(kafka.partitions))[0]) < cameras:
            time.sleep(1)
        time.sleep(3)
        api = httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {key}"}, timeout=120)
        before, began_s, own_s = {name: cpu_s(one) for name, one in programs.items()}, time.time(), time.process_time()
        simulate(kafka, ids, steps, seconds)
        known = api.get("/metrics").text.count("cuewatch_camera_risk{")
        wanted = f"cuewatch_risk_messages_total {float(round(seconds / STEP_S) * cameras)}"
        while wanted not in api.get("/metrics").text and time.time() < began_s + seconds + PATIENCE_S:
            time.sleep(0.5)
        behind_s = time.time() - began_s - seconds
        for name, program in programs.items():
            print(f"{name}: {(cpu_s(program) - before[name]) / seconds:.2f} cores, {megabytes(program):.0f} MB")
        print(f"simulator: {(time.process_time() - own_s) / seconds:.2f} cores")
        if mqtt:
            print(f"MQTT gave the risk of {len(heard.messages)} cameras")
    print(f"{known} of {cameras} cameras had a current risk at the end; the last one arrived {behind_s:.1f} s late")
    sys.exit(known < cameras or behind_s >= PATIENCE_S)


if __name__ == "__main__":
    typer.run(main)
