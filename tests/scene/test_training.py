from dataclasses import replace

import cv2
import numpy as np
import pytest

from cuewatch_core.errors import InputError
from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_services.scene.crash_model import load_crash_model
from cuewatch_training import out_of_fold
from cuewatch_training.datasets.detrac import load_sequences
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.metrics import fold_of
from cuewatch_training.recipes import Job, run
from cuewatch_training.scene.boxed import load_boxed, views_of
from tests.support.video import read_pictures, scenery, with_noise

BOX = '<box left="{}" top="{}" width="{}" height="{}"/>'
VAN = '<attribute vehicle_type="van"/>'


def write_sequence(folder, targets, pictures, name="MVI_1"):
    """`targets` has the inside of one target for each frame."""
    frames = "".join(
        f'<frame num="{number}"><target_list><target id="7">{target}</target></target_list></frame>'
        for number, target in enumerate(targets, 1)
    )
    ignored = f"<ignored_region>{BOX.format(0, 0, 5, 5)}</ignored_region>"
    (folder / "pictures" / name).mkdir(parents=True)
    (folder / f"{name}.xml").write_text(f'<sequence name="{name}">{ignored}{frames}</sequence>')
    for number, rgb in enumerate(pictures, 1):
        cv2.imwrite(str(folder / "pictures" / name / f"img{number:05d}.jpg"), rgb[..., ::-1])


def job_for(data, tmp_path, networks):
    return Job(data, tmp_path / "out", Settings(), networks, tmp_path, seed=0, force=True)


def test_a_detrac_sequence_gives_boxes_classes_and_speeds(tmp_path):
    write_sequence(tmp_path, [BOX.format(left, 60, 80, 60) + VAN for left in (24, 28, 32, 36)], [scenery()] * 3)
    (tmp_path / "notes.xml").write_text("<notes/>")
    [picture] = load_boxed(tmp_path)
    assert (picture.group, picture.path.name) == ("MVI_1", "img00003.jpg")
    assert picture.vehicles.objects.labels.tolist() == ["van"]
    assert picture.vehicles.objects.xyxy[0] == pytest.approx([0.1, 0.25, 0.35, 0.5])
    assert picture.vehicles.velocity_xy[0] == pytest.approx([4 * 25 / 80, 0])


@pytest.mark.parametrize(
    ("target", "pictures", "message"),
    [
        (BOX.format(1, 1, 9, 9), 1, "frame 1: .*vehicle_type"),
        (BOX.format(1, 1, "nan", 9) + VAN, 1, "positive width"),
        (BOX.format(1, 1, 0, 9) + VAN, 1, "positive width"),
        ("<box", 1, "cannot be read as XML"),
        (BOX.format(1, 1, 9, 9) + VAN, 0, "no folder named MVI_1"),
    ],
)
def test_a_bad_detrac_file_is_named(tmp_path, target, pictures, message):
    write_sequence(tmp_path, [target], [scenery()] * pictures)
    with pytest.raises(InputError, match=rf"MVI_1\.xml.*{message}"):
        load_sequences(tmp_path)


def test_pictures_of_one_view_share_a_group_even_mirrored(tmp_path):
    pictures = [scenery(1), with_noise(scenery(1), seed=0)[:, ::-1], scenery(2)]
    paths = [tmp_path / f"{number}.png" for number in range(3)]
    for path, rgb in zip(paths, pictures, strict=True):
        cv2.imwrite(str(path), rgb)
    assert views_of(paths).tolist() == [0, 0, 1]


def test_training_for_crashes_without_any_says_so(tmp_path, networks):
    (tmp_path / "data/normal").mkdir(parents=True)
    cv2.imwrite(str(tmp_path / "data/normal/road.png"), scenery())
    with pytest.raises(InputError, match="no video is labelled 'crash'"):
        run("crash", "train", job_for(tmp_path / "data", tmp_path, networks))


@pytest.mark.slow
def test_crash_training_writes_a_model_and_scores_for_every_clip(data, tmp_path, networks):
    road = [example for example in load_examples(data, "video") if example.source == "road"]
    few = [one for (_, fold), one in {(one.label, fold_of(one.group)): one for one in road}.items() if fold < 3]
    manifest = tmp_path / "manifest.csv"
    manifest.write_text("path,label,group\n" + "".join(f"{one.path},{one.label},{one.group}\n" for one in few))
    job = job_for(manifest, tmp_path, networks)
    run("crash", "train", job)
    assert 0 < load_crash_model(job.out / "crash.npz").threshold < 1
    assert not out_of_fold.load_all(job, few)
    in_use = replace(job, networks=open_networks(Settings(models={"weights_dir": job.out})))
    assert set(out_of_fold.load_all(in_use, few)["crash"].series) == set(few)


@pytest.mark.slow
def test_the_graph_trains_on_detrac_alone(data, tmp_path, networks, capsys):
    pictures = read_pictures(data / "video/road/crash_choque1.mp4", count=2)
    for name in ("MVI_1", "MVI_2", "MVI_3"):
        write_sequence(tmp_path / "detrac", [BOX.format(130, 171, 154, 80) + VAN] * 2, pictures, name)
    job = job_for(tmp_path / "detrac", tmp_path, networks)
    run("scene", "train", job)
    assert "detector: vehicles 3, class_accuracy 0.0" in capsys.readouterr().out
    assert all(np.isfinite(values).all() for values in np.load(job.out / "scene.npz").values())
