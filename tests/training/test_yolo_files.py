"""YOLO data sets as Windows and people save them."""

import pytest

from cuewatch_core.errors import InputError
from cuewatch_training.datasets.yolo import load_yolo_set, read_boxes


@pytest.fixture
def folder(tmp_path):
    files = {
        "data.yaml": "path:\ntrain: lists\\train.txt\nval: images\nnames: [vélo]\n",
        "lists/train.txt": "\n..\\images\\é.jpg\n\n",
        "images/é.jpg": "",
        "labels/é.txt": "0 0.5 0.5 0.5 0.5\n\n",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8-sig", newline="\r\n")
    return tmp_path


def test_marks_line_ends_and_backslashes_change_nothing(folder):
    found = load_yolo_set(folder)
    assert (found.names, read_boxes(found.train[0])[1].tolist()) == (["vélo"], [[0.25, 0.25, 0.75, 0.75]])


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda folder: (folder / "labels/é.txt").write_text("0 .5 .5 .5 .5", encoding="utf-16"), "not UTF-8"),
        (lambda folder: (folder / "labels").rename(folder / "annotations"), "no other training picture has labels"),
        (lambda folder: (folder / "data.yaml").write_text("names:\n\t0: a", encoding="utf-8"), "line 2"),
    ],
)
def test_what_cannot_be_read_names_its_cause(folder, spoil, cause):
    spoil(folder)
    with pytest.raises(InputError, match=cause):
        load_yolo_set(folder)
