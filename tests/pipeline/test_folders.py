"""Which inputs a folder gives, and where their reports go."""

import html
import os

import pytest

from cuewatch_core.errors import InputError
from cuewatch_services.pipeline.folders import OutputFolders
from cuewatch_services.pipeline.inputs import listing_of


def made(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def scanned(source, out, report="new"):
    """As a new run of the command would."""
    return OutputFolders(out).fill(str(source), lambda folder: made(folder / "report.html", report))[1].name


def test_a_report_is_replaced_only_by_that_of_the_same_video(tmp_path):
    out, monday, tuesday = tmp_path / "out", made(tmp_path / "a/yard.mp4", "1"), made(tmp_path / "b/yard.mp4", "2")
    assert scanned(monday, out, "monday") == "yard"
    clip = made(out / "yard/incident-1.mp4")
    assert [scanned(tuesday, out), scanned(tuesday, out)] == ["yard-2", "yard-2"]
    assert scanned(made(monday, "overwritten by the recorder"), out) == "yard-3"
    assert (clip.exists(), "monday" in (out / "yard/report.html").read_text()) == (True, True)
    assert scanned(made(tmp_path / "moved/yard.mp4", "1"), out) == "yard"
    assert not clip.exists()


def test_each_scan_of_a_stream_keeps_its_report(tmp_path):
    assert [scanned("rtsp://camera.example/a", tmp_path) for _ in "12"] == ["camera.example-a", "camera.example-a-2"]


def test_a_scan_that_ends_during_another_keeps_its_report(tmp_path):
    out, one, other = tmp_path / "out", made(tmp_path / "a/yard.mp4", "1"), made(tmp_path / "b/yard.mp4", "2")
    first, second = OutputFolders(out).fill(str(one), lambda _: scanned(other, out))
    assert (first, second.name) == ("yard", "yard-2")


@pytest.mark.parametrize(
    ("named", "age_s", "expected"),
    [
        ("{here}/a&b/yard.mp4", -9, "yard"),
        ("{here}/a&b/yard.mp4", 9, "yard-2"),
        ("{here}/c/yard.mp4", -9, "yard-2"),
        ("a&b/yard.mp4", -9, "yard-2"),
    ],
)
def test_a_report_of_the_first_release_is_replaced_only_if_its_video_is_certain(
    tmp_path, monkeypatch, named, age_s, expected
):
    monkeypatch.chdir(tmp_path)
    video, _ = made(tmp_path / "a&b/yard.mp4", "1"), made(tmp_path / "c/yard.mp4", "2")
    report = made(tmp_path / "out/yard/report.html", f"<h1>{html.escape(named.format(here=tmp_path))}</h1>")
    os.utime(report, (video.stat().st_mtime - age_s,) * 2)
    assert scanned(video, tmp_path / "out") == expected


def test_a_folder_says_what_it_skipped(tmp_path):
    for name in ("a.HEIC", "b/c.avif", "notes.txt", ".git/d.mp4", "out/report.html", "out/tracks.txt", "out/1.mp4"):
        made(tmp_path / name)
    (tmp_path / "link").symlink_to(tmp_path / "b")
    listing = listing_of(str(tmp_path))
    assert listing.sources == [str(tmp_path / "a.HEIC"), str(tmp_path / "b/c.avif")]
    assert listing.skipped == [
        "Skipped as a link to a folder: 'link'",
        "Skipped as an earlier scan's output: 'out/1.mp4', 'out/report.html', 'out/tracks.txt'",
        "Skipped as hidden: '.git'",
        "Skipped as not named like a video or picture: 'notes.txt'",
    ]
    with pytest.raises(InputError, match=r"no video or picture.*'1\.mp4'"):
        listing_of(str(tmp_path / "out"))
