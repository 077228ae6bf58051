"""`cuewatch train NAME` and `cuewatch eval NAME` call `train(job)` and `evaluate(job)` in module NAME here.

`train` writes weights to `job.out`, and returns a `Candidate` for each file, by which it is compared with that in use.
"""

import importlib
import json
import pkgutil
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Literal, Self

from cuewatch_core.errors import CuewatchError, InputError
from cuewatch_core.networks.store import Networks
from cuewatch_core.settings import Settings
from cuewatch_services.detector.finder import detector_specs
from cuewatch_training.datasets.archive import unpacked
from cuewatch_training.datasets.manifest import shortfall
from cuewatch_training.fingerprints import code_digest, digest_of, network_digest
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
    force: bool = False
    """Install the weights whatever the comparison with those in use says."""

    @property
    def own_folders(self) -> list[Path]:
        """Where the user's weights may be."""
        folders = (self.out, self.settings.models.weights_dir)
        return list(dict.fromkeys(folder.expanduser().resolve() for folder in folders if folder))

    def weights_in(self, folder: Path, file_name: str) -> Path:
        """The file that would be in use if `folder` were installed."""
        return folder / file_name if (folder / file_name).is_file() else self.networks.weights(file_name)

    def write_report(self, name: str, figures: object) -> None:
        (self.out / f"{name}.json").write_text(json.dumps(figures, indent=2), encoding="utf-8")

    def cached(self, kind: str, *depends_on: object, code: tuple[str, ...] = ()) -> Path:
        """Where to keep a result that depends on these, and on the code, ingest and detector that made it.

        `code` narrows that to the files that match these patterns, so that a costly result outlives other changes.
        """
        detector = []
        for spec in detector_specs(self.settings.detector):
            self.networks.load(spec)
            detector.append(network_digest(spec, self.settings))
        ingest = self.settings.ingest, self.settings.defaults.rotate
        pipeline = code_digest(*code), ingest, self.settings.detector, detector
        (self.work_dir / kind).mkdir(exist_ok=True)
        return self.work_dir / kind / digest_of(pipeline, depends_on)

    @classmethod
    def create(
        cls, data: Path, out: Path, settings: Settings, networks: Networks, seed: int, *, force: bool = False
    ) -> Self:
        if not data.exists():
            raise InputError(f"{data}: no such file or folder")
        work_dir = settings.models.cache_dir.expanduser().with_name("training")
        work_dir.mkdir(parents=True, exist_ok=True)
        remembering = RememberingNetworks(networks, settings, work_dir / "answers.sqlite")
        return cls(data, out, settings, remembering, work_dir, seed, force)


def run(name: str, action: Literal["train", "evaluate"], job: Job) -> None:
    names = [module.name.replace("_", "-") for module in pkgutil.iter_modules(__path__)]
    if name not in names:
        raise CuewatchError(f"there is no model named '{name}'; choose from {', '.join(names)}")
    recipe = importlib.import_module(f"{__name__}.{name.replace('-', '_')}")
    if not hasattr(recipe, action):
        raise CuewatchError(f"there is nothing to {action} for '{name}'")
    with unpacked(job.data, job.work_dir) as data:
        if action == "train":
            _train(name, recipe, replace(job, data=data))
        else:
            _evaluate(recipe, replace(job, data=data))


def _train(name: str, recipe: ModuleType, job: Job) -> None:
    from cuewatch_training.comparison import MIN_CASES, MIN_GROUPS
    from cuewatch_training.installing import train_and_install

    try:
        train_and_install(name, recipe.train, job)
    except InputError as error:
        if lack := shortfall(job.data, MIN_CASES, MIN_GROUPS):
            raise InputError(f"{error}\n{lack}") from None
        raise


def _evaluate(recipe: ModuleType, job: Job) -> None:
    try:
        job.out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CuewatchError(f"{job.out}: {error.strerror}") from None
    recipe.evaluate(job)
