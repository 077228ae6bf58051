"""The ways into a cluster: gRPC calls, and a camera whose pictures cross Kafka."""

import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from json import dumps
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import httpx
import numpy as np
from google.protobuf.message_factory import GetMessageClass

from benchmarks.tenfold.embedded import prepared
from benchmarks.tenfold.jobs import SECONDS, Case
from benchmarks.usage import usage_of
from cuewatch_cluster.grpc_api import descriptor_of
from cuewatch_cluster.local.program import HOST, free_port
from cuewatch_cluster.local.system import System, local_system
from cuewatch_core.cluster.connection import open_consumer
from cuewatch_core.cluster.reading import partitions_of
from cuewatch_core.cluster.topics import RISK
from cuewatch_core.settings.cluster import KafkaSettings
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_services.pipeline.wiring import REPORTING_SERVICES
from tests.mqtt.broker import Broker

TOOLS = Path(".tools").resolve()


@contextmanager
def cluster(cases: Sequence[Case], folder: Path) -> Iterator[System]:
    """Triton has the networks that any of the cases needs. They must agree on the detector."""
    sites = [{"id": f"site-{number}", **case.rules} for number, case in enumerate(cases)]
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(Path(stack.enter_context(TemporaryDirectory(dir=folder)))))
        mqtt = broker.settings(ca_file=str(broker.certificate))
        settings = {"sites": sites, "detector": cases[0].detector, "gateway": {"media_dir": str(folder)}, "mqtt": mqtt}
        yield stack.enter_context(local_system(TOOLS, prepared(settings, folder), free_port(), minimal=True))


def _call(system: System, service: str, files: Sequence[Path], rules: dict[str, object]) -> None:
    described, port = descriptor_of(service), system.programs[service].environment["CUEWATCH_CLUSTER__GRPC_PORT"]
    (method,) = described.methods
    request = GetMessageClass(method.input_type)
    with grpc.insecure_channel(f"{HOST}:{port}") as channel:
        call = channel.unary_unary(f"/{described.full_name}/{method.name}", request.SerializeToString)
        for path in files:
            call(request(media=path.read_bytes(), rules_json=dumps(rules)))


def calls(system: System, case: Case) -> Iterator[str]:
    """Stills go to the detector alone, since they have every cue off."""
    for service in REPORTING_SERVICES[: 1 if case.source.is_dir() else None]:
        pids = [system.programs[name].process.pid for name in (service, "triton")]
        started_s = time.perf_counter()
        try:
            yield f"{case.title}, {service}: {usage_of(pids, partial(_call, system, service, case.files, case.rules))}"
        except grpc.RpcError as refusal:
            yield f"{case.title}: after {time.perf_counter() - started_s:.1f} s, {refusal.details()}"
            return


def _listen(system: System, camera_id: str, heard: list[tuple[float, Risk]]) -> None:
    kafka = KafkaSettings(brokers=system.brokers)
    with open_consumer(kafka) as consumer:
        consumer.assign(partitions_of(consumer, RISK, kafka))
        consumer.seek_to_end()
        until_s = time.time() + SECONDS
        while time.time() < until_s:
            for records in consumer.poll(200).values():
                risks = [Risk.FromString(record.value) for record in records]
                heard += [(time.time() - risk.time_s, risk) for risk in risks if risk.camera_id == camera_id]


def camera(system: System, case: Case) -> Iterator[str]:
    """It records, is indexed for search and reports to MQTT. The video's second round is the one that counts."""
    if not case.is_camera:
        return
    camera_id, heard = case.title.replace(" ", "-"), list[tuple[float, Risk]]()
    rules = case.rules | {"record": "continuous"}
    with httpx.Client(base_url=system.url, headers={"Authorization": f"Bearer {system.admin_key}"}, timeout=60) as api:
        api.post("/v1/cameras", json={"id": camera_id, "source": str(case.source), **rules}).raise_for_status()
        time.sleep(SECONDS)
        pids = [program.process.pid for program in system.programs.values()]
        used = usage_of(pids, partial(_listen, system, camera_id, heard))
        api.delete(f"/v1/cameras/{camera_id}").raise_for_status()
    delay_s, sound = np.percentile([s for s, _ in heard], 95), sum(not risk.faults for _, risk in heard)
    cost = f"{used.cpu_s / used.wall_s:.2f} cores, {used.peak_mb:,.0f} MB"
    yield f"{case.title}: risk after {delay_s:.2f} s at p95, {sound} of {len(heard)} without a fault; {cost}"
