import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
import yaml

from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.errors import InputError
from cuewatch_core.settings import Settings
from cuewatch_training.datasets.yolo import load_yolo_set, read_boxes
from cuewatch_training.labelling import label_footage
from cuewatch_training.yolo.augment import with_camera_faults
from tests.support.video import scenery

# Runs the command with every look-up and connection written down and refused.
SEALED = """
import sys
def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        print("ATTEMPTED", event, arguments, file=sys.stderr)
        raise OSError("no network")
sys.addaudithook(refuse)
from cuewatch.cli import main
main()
"""


def yolo_set(folder, line, description="{train: images, val: images, names: [person, car]}"):
    (folder / "images").mkdir()
    (folder / "labels").mkdir()
    (folder / "images/a.jpg").touch()
    (folder / "labels/a.txt").write_text(line)
    (folder / "data.yaml").write_text(description)
    return folder


@pytest.mark.parametrize(
    ("line", "boxes"),
    [
        ("", []),
        ("1 0.5 0.5 0.2 0.4\n\n", [[0.4, 0.3, 0.6, 0.7]]),
        ("0 0.1 0.1 0.9 0.2 0.5 0.8", [[0.1, 0.1, 0.9, 0.8]]),
    ],
)
def test_boxes_and_outlines_are_read_as_corners(tmp_path, line, boxes):
    (image,) = load_yolo_set(yolo_set(tmp_path, line)).train
    np.testing.assert_allclose(read_boxes(image)[1], np.reshape(boxes, (-1, 4)))


@pytest.mark.parametrize(
    "line", ["person 0.5 0.5 0.2 0.2", "0 120 80 30 60", "0 0.5 0.5", "0 nan 0.5 0.2 0.2", "7 0.5 0.5 0.2 0.2"]
)
def test_a_bad_label_is_refused_by_name(tmp_path, line):
    with pytest.raises(InputError, match=r"a\.txt"):
        load_yolo_set(yolo_set(tmp_path, line))


@pytest.mark.parametrize("description", ["", "[1]", "{train: images}", "{train: gone, val: images, names: [a]}", "{"])
def test_a_bad_description_is_refused(tmp_path, description):
    with pytest.raises(InputError):
        load_yolo_set(yolo_set(tmp_path, "", description))


def test_camera_faults_change_pictures_and_keep_boxes():
    picture = scenery(size_wh=(64, 48))
    samples = [with_camera_faults({"img": picture, "boxes": "kept"}) for _ in range(60)]
    assert all(sample["img"].shape == picture.shape and sample["boxes"] == "kept" for sample in samples)
    assert 0 < sum((sample["img"] != picture).any() for sample in samples) < len(samples)


def test_labelling_never_overwrites_a_data_set(tmp_path, networks):
    with pytest.raises(InputError, match="new or empty"):
        label_footage(["yard.mp4"], yolo_set(tmp_path, ""), 1.0, Settings(), networks)


@pytest.mark.slow
def test_footage_is_labelled_and_trains_a_detector_that_scans(tmp_path, walkers_video, networks):
    labelled, weights, home = tmp_path / "labelled", tmp_path / "weights", tmp_path / "home"
    count, failures = label_footage([str(walkers_video), "gone.mp4"], labelled, 1.0, Settings(), networks)
    assert (count, len(failures)) == (4, 1)
    written = load_yolo_set(labelled)
    assert (len(written.train), len(written.val)) == (3, 1)
    assert all((read_boxes(image)[0] == written.names.index("person")).sum() >= 3 for image in written.train)

    with (labelled / "data.yaml").open("a") as description:
        yaml.safe_dump({"training": {"epochs": 2, "imgsz": 128}, "download": "raise SystemExit(3)"}, description)
    before = sorted(labelled.rglob("*"))
    home.mkdir()
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "PYTEST_", "YOLO_", "MPL"))
    }
    environment |= {"HOME": str(home), "CUEWATCH_MODELS__CACHE_DIR": str(tmp_path / "cache/models")}
    # The comparison runs the detector in use, which need not be exported again.
    (tmp_path / "cache").mkdir()
    shutil.copytree(Settings().models.cache_dir, tmp_path / "cache/models", copy_function=os.symlink)
    command = [sys.executable, "-c", SEALED, "train", "detector", labelled, "--out", weights, "--force"]
    training = subprocess.run(command, env=environment, cwd=home, capture_output=True, encoding="utf-8")
    assert training.returncode == 0, training.stderr
    assert "ATTEMPTED" not in training.stderr
    assert not list(home.iterdir())
    assert sorted(labelled.rglob("*")) == before
    assert sorted(path.name for path in weights.iterdir()) == ["detector.csv", "detector.manifest.json", "detector.pt"]

    config = {
        "detector": {"model": str(weights / "detector.pt"), "input_wh": [128, 96], "min_score": 1e-6},
        "defaults": {"cues": {name: "off" for name in cue_names() if name not in ("person", "vehicle")}},
    }
    (tmp_path / "cuewatch.yaml").write_text(yaml.safe_dump(config))
    command = [
        sys.executable,
        "-m",
        "cuewatch",
        "scan",
        written.val[0],
        "--json",
        "--config",
        tmp_path / "cuewatch.yaml",
    ]
    scan = subprocess.run(command, env=environment, cwd=home, capture_output=True, encoding="utf-8")
    assert scan.returncode == 0, scan.stdout + scan.stderr
    # Two epochs teach it nothing, so its boxes are faint, which DETR's never are.
    assert 0 < max(json.loads(scan.stdout)["cue_peaks"].values()) < 0.5
    assert not list(home.iterdir())
