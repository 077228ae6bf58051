"""Labelled files, from a manifest (`path,label,group`) or from one folder for each class."""

import csv
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cuewatch_core.errors import InputError
from cuewatch_services.pipeline.inputs import sources_in

MANIFEST_FILE = "manifest.csv"
NORMAL = "normal"
_COLUMNS = ("path", "label", "group")


@dataclass(frozen=True)
class Example:
    path: Path
    label: str
    group: str
    """Files of one camera or recording share it, and are never split between training and testing."""
    source: str
    """The collection that it came from: the manifest's `source` column, or else its top folder."""


def load_examples(data: Path, part: Literal["video", "images"]) -> list[Example]:
    """`data` is a manifest, a folder with one in it or in its subfolder `part`, or class folders."""
    for manifest in (data, data / MANIFEST_FILE, data / part / MANIFEST_FILE):
        if manifest.is_file():
            return _read_manifest(manifest)
    examples = []
    for path in map(Path, sources_in(str(data))):
        label, *below = path.relative_to(data).parts
        if not below:
            raise InputError(f"{path}: with no {MANIFEST_FILE}, each file belongs in a folder named for its label")
        examples.append(Example(path, label.lower(), group=Path(below[0]).stem, source=data.name))
    return examples


def _read_manifest(manifest: Path) -> list[Example]:
    try:
        lines = manifest.read_text(encoding="utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError):
        raise InputError(f"{manifest}: cannot be read as UTF-8 text; save it as 'CSV UTF-8'") from None
    delimiter = max(",;\t", key=next((line for line in lines if line.strip()), "").count)
    rows = [
        (number, [cell.strip() for cell in row]) for number, row in enumerate(csv.reader(lines, delimiter=delimiter), 1)
    ]
    rows = [(number, row) for number, row in rows if any(row)]
    header = [name.lower() for name in rows[0][1]] if rows else []
    if absent := [name for name in _COLUMNS if name not in header]:
        raise InputError(f"{manifest}: the first row must name the columns; '{absent[0]}' is not there")
    examples = []
    for number, row in rows[1:]:
        cells = dict(zip(header, row, strict=False))
        if empty := [name for name in _COLUMNS if not cells.get(name)]:
            raise InputError(f"{manifest}, line {number}: '{empty[0]}' is empty")
        relative = Path(cells["path"].replace("\\", "/"))
        if not (manifest.parent / relative).is_file():
            raise InputError(f"{manifest}, line {number}: {relative}: no such file")
        source = cells.get("source") or (relative.parts[0] if len(relative.parts) > 1 else manifest.parent.name)
        examples.append(Example(manifest.parent / relative, cells["label"].lower(), cells["group"], source))
    return examples
