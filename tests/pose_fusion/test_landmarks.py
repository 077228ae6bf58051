import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from cuewatch_core.errors import ModelError
from cuewatch_core.pictures import size_of
from cuewatch_services.pose_fusion.crops import Square
from cuewatch_services.pose_fusion.faces import find_faces, head_square
from cuewatch_services.pose_fusion.landmarks import POSE_NETWORK, body_square, read_poses
from cuewatch_training.export import mediapipe_model
from tests.support.video import scenery

AS_COCO = [0, 2, 5, 7, 8, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
# What the pose solution imports. The wheel's full list brings JAX along.
MEDIAPIPE_NEEDS = ["numpy<2", "protobuf<5", "absl-py", "attrs", "flatbuffers", "matplotlib", "opencv-python-headless"]


def pose_of(networks, portrait):
    return read_poses(networks, portrait.rgb, [body_square(portrait.xyxy_px)])[0]


def error(points_xy, wanted_xy, portrait):
    """The median distance, in body lengths."""
    return np.median(np.linalg.norm(points_xy - wanted_xy, axis=1)) / portrait.length_px


def test_a_square_is_cut_where_it_says_and_black_outside_the_picture():
    rgb, square = scenery(), Square(np.array([10.0, 100.0]), 40.0)
    cut = square.cut(rgb, 40)
    assert not cut[:, :10].any()
    assert np.array_equal(cut[:, 10:], rgb[80:120, :30])
    assert square.to_picture(np.array([0.25, 0.0])).tolist() == [0, 80]


def test_landmarks_lie_on_the_joints_that_coco_marks(networks, portraits):
    errors = []
    for portrait in portraits:
        if (points := pose_of(networks, portrait)) is not None:
            seen = portrait.keypoints[:, 2] == 2
            errors.append(error(points[AS_COCO][seen], portrait.keypoints[seen, :2], portrait))
    assert len(errors) >= 0.8 * len(portraits) >= 10
    assert np.median(errors) < 0.04


def test_a_batch_gives_what_single_squares_give_and_nobody_where_there_is_nobody(networks, portraits):
    portrait = next(one for one in portraits if pose_of(networks, one) is not None)
    outside = Square(np.array([-900.0, -900.0]), 100.0)
    nobody, points = read_poses(networks, portrait.rgb, [outside, body_square(portrait.xyxy_px)])
    assert nobody is None
    assert error(points, pose_of(networks, portrait), portrait) < 0.01


def test_faces_are_found_around_the_nose_and_not_in_scenery(networks, portraits):
    facing = [portrait for portrait in portraits if (portrait.keypoints[:3, 2] == 2).all()]
    on_the_nose = 0
    for portrait in facing:
        (face,) = find_faces(networks, portrait.rgb, [head_square(portrait.xyxy_px)])
        x, y = portrait.keypoints[0, :2] / size_of(portrait.rgb)
        on_the_nose += face is not None and face.box.x1 < x < face.box.x2 and face.box.y1 < y < face.box.y2
    assert on_the_nose >= 0.6 * len(facing) >= 5
    assert find_faces(networks, scenery(), [Square(np.array([160.0, 120.0]), 200.0)]) == [None]


@pytest.mark.slow
@pytest.mark.parametrize(("offered", "cause"), [(False, "Could not find"), (True, "HASHES")])
def test_a_wheel_that_is_absent_or_altered_is_refused_with_the_cause(tmp_path, monkeypatch, offered, cause):
    if offered:
        (tmp_path / "mediapipe-0.10.21-cp312-cp312-manylinux_2_28_x86_64.whl").write_bytes(b"not Google's")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", str(tmp_path))
    with pytest.raises(ModelError, match=f"mediapipe 0.10.21.*{cause}"):
        mediapipe_model.export(POSE_NETWORK, tmp_path)


@pytest.mark.slow
@pytest.mark.skipif(
    sys.version_info >= (3, 13), reason="the last MediaPipe with these models needs Python 3.12 or older"
)
def test_landmarks_agree_with_mediapipe_itself(networks, portraits, tmp_path):
    packages = tmp_path / "packages"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--quiet",
        "--no-compile",
        "--no-warn-conflicts",
        "--target",
        packages,
    ]
    subprocess.run([*install, *MEDIAPIPE_NEEDS], check=True)
    subprocess.run([*install, "--no-deps", f"mediapipe=={POSE_NETWORK.revision}"], check=True)
    np.savez(pictures := tmp_path / "pictures.npz", *(portrait.rgb for portrait in portraits))
    command = [sys.executable, "-I", "-S", Path(__file__).with_name("run_mediapipe.py"), packages, pictures]
    theirs = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)
    errors = []
    for portrait, points in zip(portraits, theirs, strict=True):
        if points and (ours := pose_of(networks, portrait)) is not None:
            seen = np.array(points)[:, 2] > 0.5
            errors.append(error(ours[seen], np.array(points)[seen, :2], portrait))
    print(f"{len(errors)} of {len(portraits)} persons; median distance {np.median(errors):.3f} of the body's length")
    assert len(errors) >= 0.6 * len(portraits)
    assert np.median(errors) < 0.03
