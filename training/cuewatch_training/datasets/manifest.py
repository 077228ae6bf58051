"""Labelled files, from a manifest (`path,label,group`), one folder for each class, or UCF-Crime's annotations."""

import csv
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from cuewatch_core.errors import InputError
from cuewatch_services.pipeline.inputs import sources_in
from cuewatch_training.datasets.labels import checked_label, mention_new, plain
from cuewatch_training.datasets.ucf_crime import ANNOTATIONS, Spans, read_annotations

MANIFEST_FILE = "manifest.csv"
_COLUMNS = ("path", "label", "group")
_HEADER_WITHIN = 50


@dataclass(frozen=True)
class Example:
    path: Path
    label: str
    group: str
    """Files of one camera or recording share it, and are never split between training and testing."""
    source: str
    """The collection that it came from: the manifest's `source` column, or else its top folder."""
    spans_s: Spans = ()
    """When a video shows what its label says. Empty if that is not known."""

    def may_show_label(self, start_s: float, end_s: float) -> bool:
        return not self.spans_s or any(first_s < end_s and start_s < last_s for first_s, last_s in self.spans_s)


def load_examples(data: Path, part: Literal["video", "images"]) -> list[Example]:
    """`data` is a manifest, a folder with one in it or in its subfolder `part`, class folders, or UCF-Crime."""
    examples = _examples(data, part)
    mention_new(example.label for example in examples)
    return examples


def _examples(data: Path, part: str) -> list[Example]:
    for file in [data] if data.match(ANNOTATIONS) else sorted(data.glob(ANNOTATIONS)):
        annotated = read_annotations(file).items()
        return [Example(path, label, path.stem, "ucf-crime", spans_s) for path, (label, spans_s) in annotated]
    for manifest in (data, data / MANIFEST_FILE, data / part / MANIFEST_FILE):
        if manifest.is_file():
            return _read_manifest(manifest)
    examples = []
    for path in map(Path, sources_in(str(data))):
        label, *below = path.relative_to(data).parts
        if not below:
            raise InputError(f"{path}: with no {MANIFEST_FILE}, each file belongs in a folder named for its label")
        label = checked_label(label, str(data / label))
        examples.append(Example(path, label, group=Path(below[0]).stem, source=data.name))
    return examples


def _find_header(manifest: Path, lines: list[str]) -> tuple[int, str]:
    """Its index and delimiter. Spreadsheets leave titles and `sep=;` above it."""
    nearest: set[str] = set()
    for (index, line), delimiter in product(enumerate(lines[:_HEADER_WITHIN]), ",;\t"):
        names = {name.strip().lower() for name in next(csv.reader([line], delimiter=delimiter))} & set(_COLUMNS)
        if len(names) == len(_COLUMNS):
            return index, delimiter
        nearest = max(nearest, names, key=len)
    absent = next(name for name in _COLUMNS if name not in nearest)
    raise InputError(f"{manifest}: one row must name the columns {', '.join(_COLUMNS)}; '{absent}' is not there")


def _rows(manifest: Path) -> Iterator[tuple[int, dict[str, str]]]:
    """Line numbers and cells by column, without the empty rows."""
    try:
        with manifest.open(encoding="utf-8-sig", newline="") as file:
            lines = list(file)
        start, delimiter = _find_header(manifest, lines)
        reader = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
        header = [name.strip().lower() for name in next(reader)]
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield start + reader.line_num, dict(zip(header, cells, strict=False))
    except UnicodeDecodeError:
        raise InputError(f"{manifest}: cannot be read as UTF-8 text; save it as 'CSV UTF-8'") from None
    except (OSError, csv.Error) as error:
        raise InputError(f"{manifest}: {error}") from None


def _read_manifest(manifest: Path) -> list[Example]:
    examples: dict[Path, Example] = {}
    # "Yard" and "yard" are one camera, which must not end up on both sides of a split.
    spellings: dict[str, str] = {}
    for number, cells in _rows(manifest):
        where = f"{manifest}, line {number}"
        if empty := [name for name in _COLUMNS if not cells.get(name)]:
            raise InputError(f"{where}: '{empty[0]}' is empty")
        relative, label = Path(cells["path"].replace("\\", "/")), checked_label(cells["label"], where)
        if not (path := manifest.parent / relative).is_file():
            raise InputError(f"{where}: {relative}: no such file")
        source = cells.get("source") or (relative.parts[0] if len(relative.parts) > 1 else manifest.parent.name)
        example = Example(path, label, spellings.setdefault(plain(cells["group"]), cells["group"]), source)
        if examples.setdefault(path, example) != example:
            raise InputError(f"{where}: {relative} is listed above with another label, group or source")
    if not examples:
        raise InputError(f"{manifest}: it lists no files")
    return list(examples.values())
