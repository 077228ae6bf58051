"""The graphs that the scene model learns from, with what is known about each."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cuewatch_core.objects import iou
from cuewatch_core.pictures import fitted_wh, resized, size_of
from cuewatch_services.detector.finder import ObjectFinder
from cuewatch_services.scene.congestion import GraphSchedule
from cuewatch_services.scene.graph import CLASSES, TOKENS, Graph, build_graph, facts_of, largest
from cuewatch_services.scene.traffic import Vehicles, centres_px, lengths_px
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.recipes import Job
from cuewatch_training.replay import regions_of
from cuewatch_training.scene.boxed import BoxedPicture, read_rgb

UNKNOWN = -1
_SAME_VEHICLE_IOU = 0.5
# In vehicle lengths a second. For a car, about 3 and 20 km/h.
_CRAWLING, _FLOWING = 0.2, 1.2
_QUEUE_GAP = 2.0
_FEW, _MANY = 2, 8
_RETELLINGS = 12


@dataclass(frozen=True, eq=False)
class GraphSample:
    group: str
    graph: Graph
    classes: np.ndarray
    """Each node's published class as an index into CLASSES, or UNKNOWN."""
    congestion: float
    crash: float = np.nan
    """NaN where the picture says nothing either way."""
    retellings: tuple["GraphSample", ...] = ()
    """The same still with other invented movement, one for each pass, so that its look cannot give the answer away."""


@dataclass(frozen=True)
class TrafficVideo:
    example: Example
    samples: list[GraphSample]
    steps: list[tuple[float, int | None]]
    """Each step's time, and the sample whose score the reader would report then."""


def derived_congestion(vehicles: Vehicles, rgb: np.ndarray) -> float:
    """The target where there is no label, 0 to 1: how many vehicles that came driving now crawl close to another."""
    xyxy = vehicles.objects.xyxy
    centres = centres_px(xyxy, rgb)
    gaps = np.linalg.norm(centres[:, None] - centres, axis=2) / lengths_px(xyxy, rgb)[:, None]
    queueing = vehicles.has_driven & ((gaps < _QUEUE_GAP).sum(axis=1) > 1)
    slowness = np.interp(np.hypot(*vehicles.velocity_xy.T), (_CRAWLING, _FLOWING), (1, 0))
    return float(np.interp(slowness[queueing].sum(), (_FEW, _MANY), (0, 1)))


def from_video(example: Example, job: Job, *, every_step: bool) -> TrafficVideo:
    """When the reader would look, or at `every_step` with a moving vehicle, as a crash needs."""
    schedule, footage, held = GraphSchedule(), TrafficVideo(example, [], []), None
    for regions in regions_of(example.path, job):
        frame, due = regions.frame, schedule.is_due(regions)
        if not frame.closes_step:
            continue
        vehicles = largest(schedule.traffic.vehicles)
        if frame.rgb is not None and (due or (every_step and vehicles.is_moving.any())):
            held = len(footage.samples) if due else held
            graph = build_graph(frame.rgb, vehicles, job.networks.load(TOKENS))
            congestion = 1.0 if example.label == "congestion" else derived_congestion(vehicles, frame.rgb)
            classes, crash = np.full(len(vehicles), UNKNOWN), float(example.label == "crash")
            footage.samples.append(GraphSample(example.group, graph, classes, congestion, crash))
        footage.steps.append((frame.time_s, held if schedule.is_busy else None))
    return footage


def from_pictures(pictures: list[BoxedPicture], job: Job) -> Iterator[GraphSample]:
    """Nodes are the detector's boxes, as in use. Each takes what is known of the published box that it matches."""
    finder, random = ObjectFinder(job.settings.detector, job.networks), np.random.default_rng(job.seed)
    for picture in pictures:
        rgb, published = read_rgb(picture.path), picture.vehicles
        rgb = resized(rgb, fitted_wh(size_of(rgb), job.settings.ingest.longest_side))
        found = finder.find(rgb).vehicles
        vehicles = largest(Vehicles.at_rest(found[found.scores >= finder.min_score]))
        if not len(vehicles) or not len(published):
            continue
        overlaps = iou(vehicles.objects.xyxy, published.objects.xyxy)
        twins, matched = published[overlaps.argmax(axis=1)], overlaps.max(axis=1) >= _SAME_VEHICLE_IOU
        classes = np.array([CLASSES.index(name) if name in CLASSES else UNKNOWN for name in twins.objects.labels])
        classes[~matched] = UNKNOWN
        sample = GraphSample(
            picture.group, build_graph(rgb, vehicles, job.networks.load(TOKENS)), classes, congestion=0.0
        )
        if picture.has_velocity:
            yield _moving(sample, vehicles, rgb, twins.velocity_xy * matched[:, None], twins.has_driven & matched)
        else:
            movements = [_invented_movement(len(vehicles), random) for _ in range(_RETELLINGS)]
            retellings = tuple(_moving(sample, vehicles, rgb, *movement) for movement in movements)
            yield replace(retellings[0], retellings=retellings)


def _moving(
    sample: GraphSample, vehicles: Vehicles, rgb: np.ndarray, velocity_xy: np.ndarray, driven: np.ndarray
) -> GraphSample:
    vehicles = replace(vehicles, velocity_xy=velocity_xy, has_driven=driven)
    graph = replace(sample.graph, facts=facts_of(vehicles, size_of(rgb)))
    return replace(sample, graph=graph, congestion=derived_congestion(vehicles, rgb))


def _invented_movement(count: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A still could show a jam, free flow or a car park. Short clips hold few jams, so stills stand in for each."""
    has_driven = random.random(count) < random.choice([0.2, 0.7, 1.0, 1.0])
    speeds = random.choice([0.03, 0.15, 0.5, 1.2, 2.5]) * random.lognormal(0, 0.3, count) * has_driven
    headings = random.uniform(0, 2 * np.pi) + np.pi * (random.random(count) < 0.3) + random.normal(0, 0.2, count)
    return speeds[:, None] * np.column_stack([np.cos(headings), np.sin(headings)]), has_driven
