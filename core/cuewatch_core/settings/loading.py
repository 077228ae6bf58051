"""Reads the settings file, and turns whatever is wrong with it into one message."""

import os
import re
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

import pydantic_settings
import yaml
from pydantic import ValidationError

from cuewatch_core.errors import SettingsError
from cuewatch_core.settings.root import Settings

MAX_BYTES = 4 << 20
MAX_DEPTH = 16
MAX_VALUES = 1_000_000
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for the schema to read: YAML would make numbers of `007` and `22:00`."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is set twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Expander:
    """Fills in `${NAME}` and drops empty keys. It counts values, because aliases can repeat them without bound."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values = 0

    def expand(self, value: Any, keys: tuple[str, ...] = ()) -> Any:
        self._values += 1
        if len(keys) > MAX_DEPTH or self._values > MAX_VALUES:
            raise SettingsError(f"{self._path}: more than {MAX_DEPTH} levels or {MAX_VALUES:,} values")
        if isinstance(value, dict):
            return {str(key): self.expand(item, (*keys, str(key))) for key, item in value.items() if item is not None}
        if isinstance(value, list):
            return [self.expand(item, (*keys, str(index))) for index, item in enumerate(value)]
        if isinstance(value, str):
            return _VARIABLE.sub(lambda match: self._variable(match, keys), value)
        return value

    def _variable(self, match: re.Match[str], keys: tuple[str, ...]) -> str:
        if match[1] not in os.environ:
            raise SettingsError(f"{self._path}: {'.'.join(keys)}: the environment variable {match[1]} is not set")
        in_login = "://" in match.string[: match.start()] and "@" in match.string[match.end() :]
        return quote(os.environ[match[1]], safe="") if in_login else os.environ[match[1]]


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SettingsError(f"{path}: larger than {MAX_BYTES >> 20} MB")
        document = yaml.load(content, _TextLoader)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise SettingsError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError:
        raise SettingsError(f"{path}: not UTF-8 or UTF-16 text") from None
    except RecursionError:
        raise SettingsError(f"{path}: more than {MAX_DEPTH} levels") from None
    if not isinstance(document, dict | None):
        raise SettingsError(f"{path}: expected keys such as `defaults:` and `cameras:`")
    return _Expander(path).expand(document or {})


def describe(error: ValidationError) -> str:
    """The first few problems, each as `key.path: cause`."""
    problems: list[str] = []
    for problem in error.errors():
        key = ".".join(str(part) for part in problem["loc"] if part != "[key]")
        # A list whose items were refused is also reported as too short.
        if problem["type"] == "too_short" and any(known.startswith(f"{key}.") for known in problems):
            continue
        cause = "unknown key" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        problems.append(f"{key}: {cause}" if key else cause)
    return "; ".join(problems[:3])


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
