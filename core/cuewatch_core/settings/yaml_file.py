"""Reads a YAML file as nested text, with `${NAME}` filled in. No error quotes a value, which could be a password."""

import os
import re
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

import yaml

from cuewatch_core.errors import SettingsError

MAX_BYTES = 4 << 20
MAX_DEPTH = 16
_VARIABLE = re.compile(r"\$\{(\w+)\}")
_KEPT_TAGS = ("tag:yaml.org,2002:null", "tag:yaml.org,2002:merge")
_QUOTE_IT = "quote text that holds , [ ] { } or starts with a symbol"


def _refusal(problem: str, place: yaml.Event | yaml.Node) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)  # type: ignore[arg-type]


class _TextLoader(yaml.CSafeLoader):
    """Leaves scalars as text for the schema to read: YAML would make numbers of `007` and `22:00`."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen, before = set(), None
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _refusal(f"a key must be a word; {_QUOTE_IT}", key)
            # To YAML, `{fire: 0,7}` is fire at 0 and an empty key named 7.
            if node.flow_style and value.value == "" and not value.style:
                if before and key.value.isdecimal():
                    raise _refusal(f"{before}: a comma ends the value here; write decimals with a point", key)
                raise _refusal(f"a key has no value; {_QUOTE_IT}", key)
            if key.value in seen:
                raise _refusal(f"'{key.value}' is set twice", key)
            seen.add(key.value)
            before = key.value
        return super().construct_mapping(node, deep)


def _check_outline(content: bytes) -> None:
    """Measures the document as if its aliases were written out, before anything is built from it."""
    size, anchored_sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(content, _TextLoader):
        if getattr(event, "tag", None) or (isinstance(event, yaml.ScalarEvent) and event.anchor and not event.value):
            raise _refusal("quote text that starts with ! or &", event)
        if isinstance(event, yaml.ScalarEvent):
            anchored_sizes[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            size += anchored_sizes.get(event.anchor, 0)
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, size_before = opened.pop()
            anchored_sizes[anchor] = size - size_before
        if len(opened) > MAX_DEPTH:
            raise _refusal(f"more than {MAX_DEPTH} levels", event)
        if size > MAX_BYTES:
            raise _refusal(f"larger than {MAX_BYTES >> 20} MB with its aliases written out", event)


def _filled_in(value: Any, path: Path, keys: tuple[str, ...] = ()) -> Any:
    """Empty keys are dropped."""

    def variable(match: re.Match[str]) -> str:
        if match[1] not in os.environ:
            raise SettingsError(f"{path}: {'.'.join(keys)}: the environment variable {match[1]} is not set")
        in_login = "://" in value[: match.start()] and "@" in value[match.end() :]
        return quote(os.environ[match[1]], safe="") if in_login else os.environ[match[1]]

    if len(keys) > MAX_DEPTH:
        raise SettingsError(f"{path}: more than {MAX_DEPTH} levels with its aliases written out")
    if isinstance(value, dict):
        return {str(key): _filled_in(item, path, (*keys, str(key))) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_filled_in(item, path, (*keys, str(index))) for index, item in enumerate(value)]
    return _VARIABLE.sub(variable, value) if isinstance(value, str) else value


def _described(error: yaml.MarkedYAMLError, path: Path) -> str:
    line = error.problem_mark.line + 1 if error.problem_mark else "?"
    # Our own refusals are of the base class, and carry their advice.
    advice = "" if type(error) is yaml.MarkedYAMLError else f"; indent with plain spaces, and {_QUOTE_IT}"
    return f"{path}, line {line}: {error.problem}{advice}"


def read_yaml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise SettingsError(f"{path}: larger than {MAX_BYTES >> 20} MB")
        _check_outline(content)
        document = yaml.load(content, _TextLoader)
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        raise SettingsError(_described(error, path)) from None
    except yaml.YAMLError:
        raise SettingsError(f"{path}: not UTF-8 or UTF-16 text; save it as UTF-8") from None
    if not isinstance(document, dict | None):
        raise SettingsError(f"{path}: expected keys such as `defaults:` and `cameras:`")
    return _filled_in(document or {}, path)
