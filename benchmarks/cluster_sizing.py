"""Calculates what a cluster needs for many cameras, from what `cluster_cost.py` measured with a few."""

import math
from dataclasses import dataclass

from cuewatch_cluster.runner import SERVICES
from cuewatch_core.cluster.topics import TOPICS
from cuewatch_core.settings import Settings
from cuewatch_services.ingest.packet_buffer import KEPT_S

CAMERAS = (30, 300, 3000)
BUSY_SHARE = 0.2
LOAD = 0.7
CAMERA_MBIT = 2
INCIDENTS_A_DAY = 5
CLIP_MB = 5


@dataclass(frozen=True)
class Cost:
    """Of the system without cameras, or of one more camera."""

    cores: dict[str, float]
    megabytes: dict[str, float]
    """Both by program."""
    bytes_per_s: dict[str, float]
    """By topic."""


def _mixed(idle: dict[str, float], busy: dict[str, float], key: str) -> float:
    return max(0.0, (1 - BUSY_SHARE) * idle.get(key, 0) + BUSY_SHARE * busy.get(key, 0))


def _row(cameras: int, empty: Cost, idle: Cost, busy: Cost) -> str:
    settings, cores, megabytes, most_replicas = Settings(), 0.0, 0.0, 1
    for name, unloaded in empty.cores.items():
        needed = cameras * _mixed(idle.cores, busy.cores, name) / LOAD
        # A service's process uses about one core, and the chart gives a Triton two.
        replicas = max(1, math.ceil(needed)) if name in SERVICES else math.ceil(needed / 2) if name == "triton" else 1
        cores += needed + replicas * unloaded
        megabytes += replicas * empty.megabytes[name]
        if name in SERVICES:
            megabytes += cameras * _mixed(idle.megabytes, busy.megabytes, name)
            most_replicas = max(most_replicas, replicas)
    megabytes += cameras * KEPT_S * CAMERA_MBIT / 8
    rates = {topic: cameras * _mixed(idle.bytes_per_s, busy.bytes_per_s, topic.stem) for topic in TOPICS}
    kept_bytes = sum(
        rate * int(topic.config(settings.cluster.kafka).get("retention.ms", 0)) / 1000 for topic, rate in rates.items()
    )
    evidence_mb = cameras * INCIDENTS_A_DAY * CLIP_MB * settings.gateway.retention.evidence_hours / 24
    cells = (
        f"{cameras:,}",
        f"{math.ceil(cores):,}",
        f"{math.ceil(megabytes / 1000):,} GB",
        f"{cameras * CAMERA_MBIT:,} Mbit/s",
        f"{sum(rates.values()) / 1e6:,.1f} MB/s",
        f"{kept_bytes / 1e9:,.1f} GB",
        str(most_replicas),
        f"{evidence_mb / 1000:,.1f} GB",
    )
    return f"| {' | '.join(cells)} |"


def sizing_table(empty: Cost, idle: Cost, busy: Cost) -> str:
    columns = "Cameras | Cores | Memory | From cameras | Into Kafka | Kafka's disk | Partitions, at least | Evidence"
    return "\n".join([
        f"Calculated, not measured. It assumes {BUSY_SHARE:.0%} of cameras busy, cores at {LOAD:.0%} load, "
        f"pictures like the video's, {CAMERA_MBIT} Mbit/s and {INCIDENTS_A_DAY} incidents of {CLIP_MB} MB a day "
        "for each camera, default retention, and one copy in Kafka.\n",
        f"| {columns} |",
        "|---" * (columns.count("|") + 1) + "|",
        *(_row(cameras, empty, idle, busy) for cameras in CAMERAS),
    ])  # fmt: skip
