"""Checks Kafka, Triton and the evidence bucket."""

from kafka import KafkaConsumer

from cuewatch.doctor.finding import Finding
from cuewatch_core.cluster.connection import BusError, explained, open_consumer
from cuewatch_core.cluster.reading import partitions_of
from cuewatch_core.cluster.topics import TOPICS
from cuewatch_core.errors import CuewatchError, ModelError, SettingsError
from cuewatch_core.evidence_store import EvidenceBucket
from cuewatch_core.networks.triton import TritonNetworks
from cuewatch_core.settings import Settings
from cuewatch_core.settings.cluster import KafkaSettings, S3Settings
from cuewatch_services.pipeline.wiring import required_networks


def check_kafka(kafka: KafkaSettings) -> Finding:
    try:
        with explained(kafka), open_consumer(kafka, request_timeout_ms=15_000) as consumer:
            return _check_topics(consumer, kafka)
    except CuewatchError as error:
        remedy = (
            "Start the broker, or correct `cluster.kafka`. The addresses that brokers advertise must work from here."
        )
        return Finding.failed("Kafka", str(error), remedy)


def _check_topics(consumer: KafkaConsumer, kafka: KafkaSettings) -> Finding:
    try:
        for topic in TOPICS:
            partitions_of(consumer, topic, kafka)
    except BusError as error:
        return Finding.failed("Kafka", str(error), "Run that with the same --config.")
    except SettingsError as error:
        return Finding.failed("Kafka", str(error), "Or set `cluster.kafka.partitions` to the number found.")
    return Finding("Kafka", f"{kafka.brokers} has all {len(TOPICS)} topics, with {kafka.partitions} partitions each")


def check_triton(settings: Settings) -> Finding:
    address = settings.cluster.triton
    assert address is not None
    try:
        networks = TritonNetworks(address, settings.models)
        served = [networks.load(spec) for spec in required_networks(settings)]
    except ModelError as error:
        remedy = (
            "`cluster.triton` must be Triton's gRPC port (usually 8001), and Triton must run on the folder that "
            "`cuewatch triton DIR` writes with the same --config."
        )
        return Finding.failed("Triton", str(error), remedy)
    return Finding("Triton", f"{address} serves all that the settings need ({len(served)} networks)")


def check_bucket(s3: S3Settings) -> Finding:
    try:
        count = len(EvidenceBucket(s3).listing())
    except CuewatchError as error:
        return Finding.failed("S3", str(error), "Create the bucket, or correct `cluster.s3` and its keys.")
    return Finding("S3", f"{s3.bucket}/{s3.prefix} can be listed, and holds {count} files")
