"""`cuewatch eval int8`: the range of each linear layer's input on real footage, and which layers can bear INT8."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from cuewatch_core.digests import file_digest
from cuewatch_core.errors import InputError
from cuewatch_core.networks.int8 import RANGES_FILE
from cuewatch_core.networks.manifest import revisions_of, shipped_manifest
from cuewatch_core.networks.store import NetworkSpec
from cuewatch_core.pictures import resized
from cuewatch_services.detector.hazards import patches
from cuewatch_services.second_look import backbone
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.export import dinov2_patches, siglip_picture
from cuewatch_training.export.int8_linear import Int8Linear
from cuewatch_training.fingerprints import provenance
from cuewatch_training.recipes import Job
from cuewatch_training.replay import frames_of

_PICTURES, _CHECKED = 128, 8
_MOST_ERROR = 0.05
_Layers = dict[str, torch.nn.Linear]


def evaluate(job: Job) -> None:
    paths = _one_of_each_group(job)
    pictures = [_picture(path, job) for path in paths]
    ranges: dict[str, np.ndarray] = {}
    figures, specs = {}, []
    for spec, module, inputs in _networks(pictures):
        measured, errors = _measure(module, inputs)
        kept = [name for name, error in errors.items() if error < _MOST_ERROR]
        ranges |= {f"{spec.source}:{name}": measured[name] for name in kept}
        mean_error = round(float(np.mean([errors[name] for name in kept])), 3)
        figures[spec.source] = {"layers": len(errors), "in_int8": len(kept), "mean_error": mean_error}
        print(f"{spec.source}: {len(kept)} of {len(errors)} layers in INT8, with a mean error of {mean_error:.1%}")
        specs.append(spec)
    np.savez_compressed(file := job.out / RANGES_FILE, allow_pickle=False, **ranges)
    record = {"sha256": file_digest(file), "backbones": revisions_of(specs), "figures": figures}
    shipped_manifest(RANGES_FILE).model_copy(update=provenance(paths, job.seed) | record).save(file)


def _one_of_each_group(job: Job) -> list[Path]:
    paths = list({example.group: example.path for example in load_examples(job.data, "video")}.values())
    if len(paths) < 2 * _CHECKED:
        raise InputError(f"{job.data}: it takes videos from {2 * _CHECKED} groups, and this has {len(paths)}")
    return random.Random(job.seed).sample(paths, min(_PICTURES, len(paths)))


def _picture(path: Path, job: Job) -> np.ndarray:
    """From about a second in, since clips often fade in."""
    return [frame.rgb for frame in islice(frames_of(path, job), 8) if frame.rgb is not None][-1]


def _networks(pictures: Sequence[np.ndarray]) -> Iterator[tuple[NetworkSpec, torch.nn.Module, list[torch.Tensor]]]:
    # They see crops as often as whole pictures.
    views = [
        backbone.crop_around(rgb, np.array([0.35, 0.35, 0.65, 0.65]), (4, 1, 4, 0.4)[number % 4])
        for number, rgb in enumerate(pictures)
    ]
    for user, exporter in ((patches, dinov2_patches), (backbone, siglip_picture)):
        inputs = [torch.from_numpy(resized(view, (user.SIDE, user.SIDE)))[None] for view in views]
        yield user.BACKBONE, exporter.load(user.BACKBONE), inputs


def _measure(module: torch.nn.Module, inputs: list[torch.Tensor]) -> tuple[dict[str, np.ndarray], dict[str, float]]:
    """Each layer's ranges, and its error on inputs that had no part in them."""
    layers = {name: one for name, one in module.named_modules() if type(one) is torch.nn.Linear and ".layer" in name}
    seen, errors = defaultdict(list), defaultdict(list)

    def note_range(name: str, given: torch.Tensor, _: torch.Tensor) -> None:
        seen[name].append(torch.stack([given[0].amin(dim=0), given[0].amax(dim=0), given[0].mean(dim=0)]).numpy())

    def note_error(name: str, given: torch.Tensor, exact: torch.Tensor) -> None:
        variation = (exact[0] - exact[0].median(dim=0).values).norm(dim=1)
        errors[name].append(float(((quantised[name](given) - exact)[0].norm(dim=1) / variation).square().mean()))

    _run(module, layers, note_range, inputs[_CHECKED:])
    ranges = {}
    for name, rows in seen.items():
        lows, highs, means = np.stack(rows, axis=1)
        ranges[name] = np.stack([lows.min(axis=0), highs.max(axis=0), means.mean(axis=0)]).astype(np.float16)
    quantised = {name: Int8Linear(layers[name], ranges[name]) for name in ranges}
    _run(module, layers, note_error, inputs[:_CHECKED])
    return ranges, {name: float(np.sqrt(np.mean(squares))) for name, squares in errors.items()}


@torch.no_grad()
def _run(
    module: torch.nn.Module,
    layers: _Layers,
    note: Callable[[str, torch.Tensor, torch.Tensor], None],
    inputs: list[torch.Tensor],
) -> None:
    def hook(name: str, _: torch.nn.Module, given: tuple[torch.Tensor], output: torch.Tensor) -> None:
        note(name, given[0], output)

    hooks = [layer.register_forward_hook(partial(hook, name)) for name, layer in layers.items()]
    for one in inputs:
        module(one)
    for handle in hooks:
        handle.remove()
