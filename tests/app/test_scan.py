"""`cuewatch.scan`, with the real detector on real footage."""

import numpy as np
import pytest
from PIL import Image

import cuewatch
from tests.support.settings import zone_settings
from tests.support.video import WHOLE_PICTURE, read_pictures, write_video


def test_one_event_is_one_incident_whose_reasons_add_up(walkers_video, tmp_path):
    result = cuewatch.scan(walkers_video, zone_settings(name="<b>yard</b>"), out=tmp_path)
    (incident,) = result.incidents
    assert (result.level, result.duration_s, incident.kind, incident.end_s) == ("high", 4.0, "intrusion", 4.0)
    assert incident.start_s <= 1.5
    assert incident.baseline + sum(incident.contributions.values()) == pytest.approx(incident.peak_risk)
    assert incident.peak_risk == result.peak_risk
    assert set(result.cue_peaks) == {"person", "intrusion"}

    folder = tmp_path / "walkers"
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;yard" in page
    assert "<b>" not in page
    assert "http" not in page.replace("http-equiv", "")
    assert len(read_pictures(folder / "incident-1.mp4")) == 40
    assert result == cuewatch.scan(walkers_video, zone_settings(name="<b>yard</b>")), "a scan is repeatable"


def test_ordinary_walking_is_quiet_with_every_cue_on(walkers_video):
    result = cuewatch.scan(walkers_video)
    assert (result.level, result.incidents, result.warnings) == ("low", [], [])
    assert result.cue_peaks["person"] > 0.9
    assert "violence" in result.cue_peaks
    assert "expression" not in result.cue_peaks


def test_tracks_cover_every_source_picture_in_its_pixels(walkers, tmp_path):
    doubled = (picture.repeat(2, axis=0).repeat(2, axis=1) for picture in walkers[:30])
    cuewatch.scan(write_video(tmp_path / "large.mp4", doubled, fps=30), zone_settings(), out=tmp_path)
    rows = np.loadtxt(tmp_path / "large/tracks.txt", delimiter=",")
    assert set(rows[:, 0]) == set(range(1, 31))
    assert 120 < np.median(rows[:, 5]) < 220


def test_people_in_an_ignored_zone_are_not_seen(walkers_video):
    result = cuewatch.scan(walkers_video, zone_settings({"name": "street", "rule": "ignore", "polygon": WHOLE_PICTURE}))
    assert (result.incidents, result.cue_peaks["person"]) == ([], 0)


@pytest.mark.parametrize(
    ("metadata", "incidents", "warning"),
    [
        ({"creation_time": "2026-03-01T23:30:00Z"}, 1, "2026-03-01 23:30"),
        ({"creation_time": "2026-03-01T12:00:00Z"}, 0, "2026-03-01 12:00"),
        ({}, 1, "as if at any hour"),
    ],
)
def test_active_hours_follow_the_files_own_clock(walkers, tmp_path, metadata, incidents, warning):
    video = write_video(tmp_path / "night.mp4", walkers[:18], metadata=metadata)
    result = cuewatch.scan(video, zone_settings(active="22:00-06:00"))
    assert (len(result.incidents), result.duration_s) == (incidents, 1.8)
    assert warning in result.warnings[0]


def test_a_still_is_judged_on_its_one_picture(walkers, tmp_path):
    Image.fromarray(walkers[0]).save(tmp_path / "photo.jpg")
    result = cuewatch.scan(tmp_path / "photo.jpg", zone_settings(), out=tmp_path)
    assert [incident.kind for incident in result.incidents] == ["intrusion"]
    assert {path.name for path in (tmp_path / "photo").iterdir()} == {"report.html", "tracks.txt", "incident-1.jpg"}


def test_a_failed_scan_leaves_the_earlier_report(walkers, tmp_path):
    video = write_video(tmp_path / "yard.mp4", walkers[:3])
    cuewatch.scan(video, zone_settings(), out=tmp_path / "out")
    before = {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")}
    video.write_text("no longer a video")
    with pytest.raises(cuewatch.InputError):
        cuewatch.scan(video, zone_settings(), out=tmp_path / "out")
    assert {path: path.read_bytes() for path in (tmp_path / "out").rglob("*.*")} == before
