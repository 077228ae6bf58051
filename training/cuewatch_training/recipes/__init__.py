"""`cuewatch train NAME` and `cuewatch eval NAME` call `train(job)` and `evaluate(job)` in module NAME here."""

import importlib
import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from cuewatch_core.errors import CuewatchError, InputError
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Settings
from cuewatch_training.network_cache import RememberingNetworks


@dataclass(frozen=True)
class Job:
    data: Path
    out: Path
    settings: Settings
    networks: Networks
    """They remember their answers on disk, so that a second or resumed run skips the costly part."""
    work_dir: Path
    """For caches, checkpoints and out-of-fold scores. Deleting it only costs time."""
    seed: int

    @classmethod
    def create(cls, data: Path, out: Path, settings: Settings, networks: Networks, seed: int) -> Self:
        if not data.exists():
            raise InputError(f"{data}: no such file or folder")
        work_dir = settings.models.cache_dir.expanduser().with_name("training")
        work_dir.mkdir(parents=True, exist_ok=True)
        return cls(data, out, settings, RememberingNetworks(networks, work_dir / "answers.sqlite"), work_dir, seed)


def run(name: str, action: Literal["train", "evaluate"], job: Job) -> None:
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    if name not in names:
        raise CuewatchError(f"there is no model named '{name}'; choose from {', '.join(names)}")
    recipe = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    if not hasattr(recipe, action):
        raise CuewatchError(f"there is nothing to {action} for '{name}'")
    try:
        job.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CuewatchError(f"{job.out}: {error.strerror}") from None
    getattr(recipe, action)(job)
