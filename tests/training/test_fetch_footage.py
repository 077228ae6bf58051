import csv
import zipfile
from pathlib import Path

from cuewatch_training.datasets.manifest import load_examples
from examples import fetch_footage as fetch
from tests.support.video import read_pictures, scenery, write_video


def test_videos_are_fetched_once_and_a_missing_one_is_counted(tmp_path, capsys):
    with Path(fetch.__file__).with_name("more_footage.csv").open(encoding="utf-8") as file:
        served, missing, *rest = csv.DictReader(file)
    (manifest := tmp_path / "manifest.csv").write_text("path,label,group\n" + "\n".join(row["path"] for row in rest))
    write_video(tmp_path / "original.mp4", [scenery()] * 5).rename(tmp_path / served["commit"])
    for _ in range(2):
        assert fetch.fetch_videos(manifest, tmp_path.as_uri() + "/{commit}") == 1
    assert missing["path"] in capsys.readouterr().err
    header, *lines = manifest.read_text().splitlines()
    manifest.write_text("\n".join([header, *lines[len(rest) :]]))
    (example,) = load_examples(manifest, "video")
    assert (example.label, len(read_pictures(example.path))) == (served["label"], 5)


def test_only_the_traffic_set_is_taken_from_its_archive(tmp_path):
    with zipfile.ZipFile(tmp_path / "served.zip", "w") as archive:
        for name in ("car", "grape"):
            archive.writestr(f"repository/datasets/{name}/data.yaml", name)
    fetch.fetch_traffic(tmp_path / "traffic", (tmp_path / "served.zip").as_uri())
    assert [file.read_text() for file in tmp_path.rglob("*.yaml")] == ["car"]
