"""The record beside each weights file: where it came from, what it needs, and how it did."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import BaseModel, ValidationError

from cuewatch_core.errors import ModelError

if TYPE_CHECKING:
    from cuewatch_core.networks.store import NetworkSpec


class Manifest(BaseModel):
    sha256: str
    """Of the weights file."""
    version: str
    commit: str | None
    data_fingerprint: str | None
    """Of the content, labels and groups of the files that it learned from. None where that was not recorded."""
    seed: int | None
    backbones: dict[str, str | None]
    """The revision of each pretrained network whose outputs the weights read, by its source."""
    thresholds: dict[str, float]
    """Empty for a model that opens no incident."""
    figures: dict[str, dict[str, int | float]]
    """By what was measured."""
    note: str = ""

    def save(self, weights: Path) -> None:
        manifest_path(weights).write_text(self.model_dump_json(indent=2) + "\n", encoding="utf-8")


def manifest_path(weights: Path) -> Path:
    return weights.with_suffix(".manifest.json")


def revisions_of(specs: Iterable["NetworkSpec"]) -> dict[str, str | None]:
    return {spec.source: spec.revision for spec in specs}


def check_backbones(weights: Path, in_use: Iterable["NetworkSpec"]) -> None:
    """On another backbone's features, weights give plausible scores that mean nothing. No manifest, no check."""
    file = manifest_path(weights)
    if not file.is_file():
        return
    manifest, revisions = _read(file, file.stat().st_mtime_ns), revisions_of(in_use)
    # A manifest that was left behind when the weights were replaced says nothing about them.
    if manifest.backbones != revisions and manifest.sha256 == hashlib.sha256(weights.read_bytes()).hexdigest():
        raise ModelError(
            f"{weights}: these weights were trained on {_named(manifest.backbones)}, but this Cuewatch runs "
            f"{_named(revisions)}. Train them again, or remove the file to use the shipped weights"
        )


@lru_cache(maxsize=32)
def _read(file: Path, changed_ns: int) -> Manifest:
    try:
        return Manifest.model_validate_json(file.read_bytes())
    except OSError as error:
        raise ModelError(f"{file}: {error.strerror}") from None
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join([*map(str, fault["loc"]), fault["msg"]])
        raise ModelError(f"{file}: damaged ({cause}). Restore it, or remove it to load the weights unchecked") from None


def _named(revisions: dict[str, str | None]) -> str:
    return " and ".join(f"{source} at {revision}" for source, revision in revisions.items()) or "no backbone"
