"""Loads the settings, and turns whatever is wrong with them into one message."""

import os
from pathlib import Path

import pydantic_settings
from pydantic import ValidationError
from pydantic_core import ErrorDetails

from cuewatch_core.errors import SettingsError
from cuewatch_core.settings.base import IDENTIFIER_PATTERN
from cuewatch_core.settings.root import Settings
from cuewatch_core.settings.yaml_file import read_yaml


def _cause(problem: ErrorDetails) -> str:
    if problem["type"] == "extra_forbidden":
        key = str(problem["loc"][-1])
        return "unknown key" if key == key.lower() else "unknown key (keys are in lower case)"
    if problem.get("ctx", {}).get("pattern") == IDENTIFIER_PATTERN:
        return "an id is made of A-Z, a-z, 0-9, and after the first also _ . -"
    return problem["msg"].removeprefix("Value error, ")


def describe(error: ValidationError) -> str:
    """The first few problems, each as `key.path: cause`."""
    problems: list[str] = []
    # A misspelt key explains why another is missing.
    for problem in sorted(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden"):
        key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        # A list whose items were refused is also reported as too short.
        if problem["type"] == "too_short" and any(known.startswith(f"{key}.") for known in problems):
            continue
        problems.append(f"{key}: {_cause(problem)}" if key else _cause(problem))
        if len(problems) == 3:
            break
    return "; ".join(problems)


def load_settings(path: str | os.PathLike[str] | None = None) -> Settings:
    """The file's settings, or the defaults, with the environment's overrides."""
    document = {} if path is None else read_yaml(Path(path))
    origin = "CUEWATCH_* variables" if path is None else os.fspath(path)
    # BaseSettings would take a key that starts with an underscore as an option of its own.
    if unknown := sorted(document.keys() - Settings.model_fields.keys()):
        raise SettingsError(f"{origin}: {unknown[0]}: unknown key (known: {', '.join(Settings.model_fields)})")
    try:
        return Settings(**document)
    except ValidationError as error:
        raise SettingsError(f"{origin}: {describe(error)}") from None
    except pydantic_settings.SettingsError as error:
        raise SettingsError(f"CUEWATCH_* variables: {error}") from None
