"""What the cluster's tests share: the tools, and ways to write to and read from Kafka."""

import os
import subprocess
from contextlib import closing, suppress
from functools import partial
from pathlib import Path

import httpx
import psutil
from prometheus_client.parser import text_string_to_metric_families

from cuewatch_cluster.local.system import CUEWATCH
from cuewatch_core.cluster.connection import open_consumer
from cuewatch_core.cluster.publisher import Publisher
from cuewatch_core.cluster.reading import partitions_of, records_until
from tests.support import rtsp

ROOT = Path(__file__).parents[2]
TOOLS = Path(os.environ.get("CUEWATCH_TEST_TOOLS", ROOT / ".tools")).resolve()

# It asks seldom, because asking takes CPU from what it waits for.
wait_until = partial(rtsp.wait_until, timeout_s=180, every_s=0.3)


def environment_for(kafka):
    fields = kafka.model_dump(include={"brokers", "prefix", "partitions", "session_s"})
    return {f"CUEWATCH_CLUSTER__KAFKA__{key.upper()}": str(value) for key, value in fields.items()}


def cuewatch(*arguments, **environment):
    command = [*CUEWATCH, *arguments]
    return subprocess.run(
        command, env=os.environ | environment, capture_output=True, encoding="utf-8", check=False, timeout=120
    )


def publish(kafka, topic, *keyed):
    with closing(Publisher(kafka)) as publisher:
        for key, message in keyed:
            publisher.send(topic, key, message)
        publisher.settle()


def records(kafka, topic):
    with open_consumer(kafka, fetch_max_wait_ms=50) as consumer:
        consumer.assign(places := partitions_of(consumer, topic, kafka))
        return list(records_until(consumer, consumer.end_offsets(places)))


def messages(kafka, topic):
    return [topic.carries.FromString(record.value) for record in records(kafka, topic) if record.value]


def kill(program):
    """kill -9, as when its container dies: its children go too."""
    family = psutil.Process(program.process.pid).children(recursive=True)
    program.process.kill()
    for child in family:
        with suppress(psutil.NoSuchProcess):
            child.kill()
    program.process.wait()
    psutil.wait_procs(family, timeout=5)


def metrics(port, path="/metrics", **options):
    text = httpx.get(f"http://127.0.0.1:{port}{path}", timeout=60, **options).raise_for_status().text
    return list(text_string_to_metric_families(text))


def total(families, name, **labels):
    samples = (sample for family in families for sample in family.samples)
    return sum(sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items())
