"""FER2013 as published: one CSV file with the columns `emotion`, `pixels` and `Usage`."""

import csv
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuewatch_core.errors import InputError
from cuewatch_services.pose_fusion.expression import EXPRESSIONS, FACE_SIDE

TRAINING, PUBLIC_TEST, PRIVATE_TEST = SPLITS = ("Training", "PublicTest", "PrivateTest")


@dataclass(frozen=True)
class Faces:
    greys: np.ndarray
    """uint8 (n, 48, 48)."""
    labels: np.ndarray
    splits: np.ndarray
    file: Path

    def rows(self, split: str) -> np.ndarray:
        return np.flatnonzero(self.splits == split)


def load_faces(data: Path) -> Faces:
    """`data` is the file, or a folder that holds it as fer2013.csv."""
    file = data / "fer2013.csv" if data.is_dir() else data
    greys, labels, splits = [], [], []
    try:
        with file.open(encoding="utf-8-sig", newline="") as lines:
            for row in csv.DictReader(lines, skipinitialspace=True, restval=""):
                greys.append(np.array(row["pixels"].split(), np.uint8).reshape(FACE_SIDE, FACE_SIDE))
                labels.append(range(len(EXPRESSIONS)).index(int(row["emotion"])))
                splits.append(row["Usage"])
    except OSError as error:
        raise InputError(f"{file}: {error.strerror}") from None
    except (KeyError, ValueError, OverflowError, csv.Error):
        raise InputError(
            f"{file}, face {len(splits) + 1}: expected the columns emotion (0 to 6), pixels (2,304 greys) and Usage"
        ) from None
    if absent := [split for split in SPLITS if split not in splits]:
        raise InputError(f"{file}: no row has the Usage '{absent[0]}'")
    return Faces(np.array(greys), np.array(labels), np.array(splits), file)
