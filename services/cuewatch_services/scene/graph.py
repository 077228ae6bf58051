"""One picture as a graph: vehicles are nodes that carry pooled ViT tokens, linked to their nearest and most alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cuewatch_core.networks.dinov2 import DINOV2, SIDE
from cuewatch_core.networks.store import Network
from cuewatch_core.objects import VEHICLES, areas, centre_of, intersections, iou
from cuewatch_core.pictures import resized, size_of, to_pixels
from cuewatch_services.scene.traffic import Vehicles

TOKENS = DINOV2
CLASSES = (*VEHICLES, "van")
MAX_NODES = 24
NEIGHBOURS = 5
_LINKING_IOU = 0.5
_MIN_SIMILARITY = 0.2
_SPATIAL_DECAY = 0.2
CONTEXT_GRID = 4
_MARGIN = 0.05


@dataclass(frozen=True)
class Graph:
    looks: np.ndarray
    """The tokens under each box, pooled, (n, channels)."""
    facts: np.ndarray
    """Place, size and velocity, then the detector's class as one-hot in the last columns, (n, facts)."""
    links: np.ndarray
    """Each node's weights over its neighbours, (n, n). A row sums to 1, or to 0 for a lone node."""
    context: np.ndarray
    """The picture's tokens on a coarse grid, (16, channels)."""


class Reading(NamedTuple):
    """The graph network's outputs."""

    class_logits: np.ndarray
    """(batch, MAX_NODES, CLASSES)"""
    congestion_logits: np.ndarray
    """(batch, 1)"""
    attention: np.ndarray
    """Each node's share of the scene's description, (batch, MAX_NODES)."""


def stacked(graphs: Sequence[Graph]) -> list[np.ndarray]:
    """The graph network's inputs, padded with zeros: looks, facts, links, 1 for each real node, and context."""
    lacking = [(graph, MAX_NODES - len(graph.looks)) for graph in graphs]
    return [
        np.stack([np.pad(graph.looks, ((0, more), (0, 0))) for graph, more in lacking]),
        np.stack([np.pad(graph.facts, ((0, more), (0, 0))) for graph, more in lacking]),
        np.stack([np.pad(graph.links, (0, more)) for graph, more in lacking]),
        np.stack([np.pad(np.ones(len(graph.looks), np.float32), (0, more)) for graph, more in lacking]),
        np.stack([graph.context for graph in graphs]),
    ]


def largest(vehicles: Vehicles) -> Vehicles:
    return vehicles[np.argsort(-areas(vehicles.objects.xyxy), kind="stable")[:MAX_NODES]]


def build_graph(rgb: np.ndarray, vehicles: Vehicles, network: Network) -> Graph:
    """Node i is row i of `vehicles`, of which there must be at least one."""
    xyxy = vehicles.objects.xyxy
    # Only the part with vehicles in it: they get more tokens, and borders and captions get none.
    view = np.concatenate([xyxy[:, :2].min(axis=0) - _MARGIN, xyxy[:, 2:].max(axis=0) + _MARGIN]).clip(0, 1)
    x1, y1, x2, y2 = to_pixels(view, rgb).astype(int)
    tokens = network(resized(rgb[y1 : y2 + 1, x1 : x2 + 1], (SIDE, SIDE))[None])[0][0].astype(np.float32)
    looks = pooled(tokens, (xyxy - np.tile(view[:2], 2)) / np.tile(view[2:] - view[:2], 2))
    context = pooled(tokens, _cells(CONTEXT_GRID))
    return Graph(looks, facts_of(vehicles, size_of(rgb)), links_of(xyxy, looks), context)


def _cells(count: int) -> np.ndarray:
    return np.array([(x, y, x + 1, y + 1) for y in range(count) for x in range(count)]) / count


def pooled(tokens: np.ndarray, xyxy: np.ndarray) -> np.ndarray:
    """The mean of square `tokens` (rows, rows, channels) under each box, by the area that it covers of each."""
    covered = intersections(xyxy, _cells(len(tokens))) + 1e-12
    return (covered / covered.sum(axis=1, keepdims=True)).astype(np.float32) @ tokens.reshape(-1, tokens.shape[-1])


def facts_of(vehicles: Vehicles, size_wh: tuple[int, int]) -> np.ndarray:
    xyxy = vehicles.objects.xyxy
    sides = ((xyxy[:, 2:] - xyxy[:, :2]) * size_wh / max(size_wh)).clip(min=1e-3)
    columns = [
        xyxy[:, :2] + xyxy[:, 2:] - 1,
        np.log(sides / 0.1),
        np.tanh(vehicles.velocity_xy),
        2 * np.tanh(np.hypot(*vehicles.velocity_xy.T)),
        vehicles.has_driven,
        np.full(len(xyxy), np.log(len(xyxy) / 5)),
        vehicles.objects.scores,
        vehicles.objects.labels[:, None] == np.array(VEHICLES),
    ]
    return np.column_stack(columns).astype(np.float32)


def links_of(xyxy: np.ndarray, looks: np.ndarray) -> np.ndarray:
    centres = centre_of(xyxy)
    nearness = np.exp(-np.linalg.norm(centres[:, None] - centres, axis=2) / _SPATIAL_DECAY)
    directions = looks / (np.linalg.norm(looks, axis=1, keepdims=True) + 1e-9)
    similarity = directions @ directions.T
    linked = _best(nearness) | (iou(xyxy, xyxy) > _LINKING_IOU) | (_best(similarity) & (similarity >= _MIN_SIMILARITY))
    np.fill_diagonal(linked, False)
    weights = linked * (nearness + similarity.clip(0)) / 2
    return (weights / weights.sum(axis=1, keepdims=True).clip(min=1e-12)).astype(np.float32)


def _best(affinity: np.ndarray) -> np.ndarray:
    """True for each row's highest, other than itself."""
    others = np.where(np.eye(len(affinity), dtype=bool), -np.inf, affinity)
    return np.argsort(np.argsort(-others, axis=1), axis=1) < NEIGHBOURS
