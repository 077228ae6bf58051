"""What the crash reader sees in labelled videos, described for the default model and for its rivals."""

from dataclasses import dataclass

import numpy as np

from cuewatch_core.motion import difference_stack
from cuewatch_core.objects import iou
from cuewatch_services.scene.crash import LOOK_LENGTHS, LOOK_SIDE, LOOKS, described, look_features, place_of
from cuewatch_services.scene.proposals import PICTURES, Proposal, ProposalFinder
from cuewatch_training.datasets.manifest import Example
from cuewatch_training.recipes import Job
from cuewatch_training.replay import regions_of


@dataclass(frozen=True)
class DescribedProposals:
    time_s: float
    places: np.ndarray
    """A row for each proposal, busiest first."""
    features: dict[str, np.ndarray]
    """By kind, with the same rows."""


@dataclass(frozen=True)
class Clip:
    example: Example
    times_s: list[float]
    """Of every step."""
    steps: list[DescribedProposals]
    """Those with proposals."""

    @property
    def is_crash(self) -> bool:
        return self.example.label == "crash"


def read_clip(example: Example, job: Job, *, rivals: bool) -> Clip:
    finder, clip = ProposalFinder(), Clip(example, [], [])
    velocities: dict[int, np.ndarray] = {}
    for regions in regions_of(example.path, job):
        if regions.frame.closes_step:
            clip.times_s.append(regions.frame.time_s)
        if not (found := described(finder.add(regions))):
            continue
        proposals, paths = zip(*found, strict=True)
        features = {
            "paths": np.array(paths),
            "looks": np.array([look_features(proposal, job.networks) for proposal in proposals]),
        }
        if rivals:
            stacks = [difference_stack(proposal.crops(LOOK_LENGTHS, LOOK_SIDE), PICTURES - 4) for proposal in proposals]
            features["differences"] = job.networks.load(LOOKS)(np.stack(stacks))[0]
            features["boxes"] = np.array(
                [_box_features(proposal, regions.tracks.vehicles.xyxy, velocities) for proposal in proposals]
            )
        clip.steps.append(
            DescribedProposals(regions.frame.time_s, np.array([place_of(proposal) for proposal in proposals]), features)
        )
    return clip


def _box_features(proposal: Proposal, all_xyxy: np.ndarray, velocities: dict[int, np.ndarray]) -> list[float]:
    """Track kinematics: speed, its change and turn since the last step, overlap with another box, and size."""
    box, now = proposal.vehicle.objects, proposal.vehicle.velocity_xy[0]
    before = velocities.get(box.track_ids[0], now)
    velocities[box.track_ids[0]] = now
    speed, speed_before = np.hypot(*now) + 0.1, np.hypot(*before) + 0.1
    turn = abs(np.linalg.det([before, now])) / (speed * speed_before)
    overlap = np.sort(np.append(iou(box.xyxy, all_xyxy), [0, 0]))[-2]
    return [*np.log([speed, speed / speed_before, np.hypot(*(now - before)) + 0.1, proposal.length_px]), turn, overlap]
