"""Boxes in YOLO's text format: for `images/NAME.jpg`, `labels/NAME.txt` has a line `class x y width height` a box."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml

from cuewatch_core.errors import InputError
from cuewatch_core.v1.cues_pb2 import Sighting
from cuewatch_services.pipeline.inputs import sources_in

DESCRIPTION_FILE = "data.yaml"


@dataclass(frozen=True)
class YoloSet:
    names: list[str]
    train: list[Path]
    val: list[Path]
    training: object
    """The description's `training` entry, unchecked."""


def label_path(image: Path) -> Path:
    """In the `labels` twin of the nearest `images` folder, or else beside the picture."""
    folder = next((parent for parent in image.parents if parent.name == "images"), None)
    return (folder.with_name("labels") / image.relative_to(folder) if folder else image).with_suffix(".txt")


def _lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as UTF-8") from None


def read_boxes(image: Path) -> tuple[np.ndarray, np.ndarray]:
    """Class numbers (n,) and corners (n, 4) in fractions. A picture without a label file shows nothing."""
    path = label_path(image)
    lines = _lines(path) if path.is_file() else []
    rows = np.array([_row(line, f"{path}, line {number}") for number, line in enumerate(lines, 1) if line.strip()])
    rows = rows.reshape(-1, 5)
    return rows[:, 0].astype(int), rows[:, 1:].clip(0, 1)


def _row(line: str, where: str) -> list[float]:
    try:
        kind, *numbers = (float(word) for word in line.split())
    except ValueError:
        kind, numbers = -1.0, []
    in_range = kind >= 0 and kind.is_integer() and all(-0.01 <= number <= 1.01 for number in numbers)
    if not in_range or len(numbers) < 4 or len(numbers) % 2:
        raise InputError(f"{where}: expected a class number, then x, y, width and height as fractions of the picture")
    points = np.reshape(numbers, (-1, 2))
    if len(points) == 2:
        return [kind, *(points[0] - points[1] / 2), *(points[0] + points[1] / 2)]
    # Segmentation sets give an outline.
    return [kind, *points.min(axis=0), *points.max(axis=0)]


def write_boxes(image: Path, sightings: Iterable[Sighting], names: Sequence[str]) -> None:
    lines = []
    for found in sightings:
        box = found.box
        numbers = (box.x1 + box.x2) / 2, (box.y1 + box.y2) / 2, box.x2 - box.x1, box.y2 - box.y1
        lines.append(f"{names.index(found.label)} {' '.join(f'{number:.5f}' for number in numbers)}\n")
    label_path(image).parent.mkdir(parents=True, exist_ok=True)
    label_path(image).write_text("".join(lines), encoding="utf-8")


def load_yolo_set(data: Path) -> YoloSet:
    """`data` is a description or its folder. Its `download` entry, which is a script, is never run."""
    path = data / DESCRIPTION_FILE if data.is_dir() else data
    try:
        fields = yaml.safe_load(path.read_bytes())
        names = fields["names"]
        names = [str(names[number]) for number in range(len(names))]
        root = path.parent / (fields.get("path") or "")
        splits = [np.atleast_1d(fields[split] or []).astype(str).tolist() for split in ("train", "val")]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `cuewatch label` writes a YOLO data set") from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    except (KeyError, TypeError):
        raise InputError(f"{path}: a YOLO description needs `train`, `val`, and `names` numbered from 0") from None
    root = root if root.is_dir() else path.parent
    train, val = ([image for entry in split for image in _images(root, entry.replace("\\", "/"))] for split in splits)
    if not (train and val):
        raise InputError(f"{path}: `train` and `val` must each have a picture")
    for image in train + val:
        if not image.is_file():
            raise InputError(f"{image}: no such file, though {path.name} lists it")
        if (read_boxes(image)[0] >= len(names)).any():
            raise InputError(f"{label_path(image)}: it has a class number that {path.name} does not name")
    if not any(label_path(image).is_file() for image in train):
        raise InputError(f"{label_path(train[0])}: no such file, and no other training picture has labels either")
    return YoloSet(names, train, val, fields.get("training") or {})


def _images(root: Path, entry: str) -> list[Path]:
    """An entry is a folder or a text file of paths. Roboflow writes `../train` for a folder beside the description."""
    place = root / entry if (root / entry).exists() else root / entry.removeprefix("../")
    if place.is_dir():
        return [Path(source).absolute() for source in sources_in(str(place))]
    if not place.is_file():
        raise InputError(f"{place}: no such file or folder")
    return [(place.parent / line.strip().replace("\\", "/")).absolute() for line in _lines(place) if line.strip()]
