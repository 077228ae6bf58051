"""A camera's current picture, read from the end of `frames` when someone asks. It costs nothing otherwise."""

import threading
import time
from contextlib import suppress

import structlog
from kafka import TopicPartition
from kafka.errors import KafkaError

from cuewatch_core.cluster import wire
from cuewatch_core.cluster.connection import open_consumer
from cuewatch_core.cluster.reading import key_of, records_until
from cuewatch_core.cluster.topics import FRAMES, partition_of
from cuewatch_core.messages import HEARTBEAT_S
from cuewatch_core.settings.cluster import KafkaSettings
from cuewatch_services.ingest.evidence import picture_of_step

_LOOK_BACK_S = 2 * HEARTBEAT_S
_FRESH_S = 1.0
_WAIT_S = 3.0
_Pictures = dict[str, dict[float, bytes]]
"""JPEGs by camera and time."""
log = structlog.get_logger()


class Previews:
    """Thread-safe. One reading serves all the cameras of a partition."""

    def __init__(self, kafka: KafkaSettings) -> None:
        self._kafka = kafka
        self._read: dict[int, tuple[float, _Pictures]] = {}
        self._lock = threading.Lock()

    def picture(self, camera_id: str, at_s: float | None = None) -> bytes | None:
        """The newest, or the one that the risk of time `at_s` was judged on."""
        partition = partition_of(camera_id, self._kafka)
        # While Kafka is away, waiting here would use up the threads that answer the API.
        if not self._lock.acquire(timeout=_WAIT_S):
            return None
        try:
            self._read = {number: read for number, read in self._read.items() if time.monotonic() < read[0]}
            if partition not in self._read:
                pictures = self._pictures(partition)
                self._read[partition] = time.monotonic() + _FRESH_S, pictures
            by_time = self._read[partition][1].get(camera_id)
            if not by_time:
                return None
            return by_time[max(by_time)] if at_s is None else picture_of_step(by_time, at_s)
        except KafkaError as error:
            log.warning("no current picture", cause=type(error).__name__)
            return None
        finally:
            self._lock.release()

    def _pictures(self, partition: int) -> _Pictures:
        place = TopicPartition(FRAMES.name(self._kafka), partition)
        pictures: _Pictures = {}
        with open_consumer(self._kafka, fetch_max_wait_ms=50) as consumer:
            consumer.assign([place])
            if first := consumer.offsets_for_times({place: round((time.time() - _LOOK_BACK_S) * 1000)})[place]:
                consumer.seek(place, first.offset)
                for raw in records_until(consumer, consumer.end_offsets([place])):
                    with suppress(wire.Undecodable):
                        frame = wire.parse(FRAMES, key_of(raw), raw.value)
                        if frame.jpeg and frame.closes_step:
                            pictures.setdefault(frame.camera_id, {})[frame.time_s] = frame.jpeg
        return pictures
