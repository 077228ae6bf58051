import pytest

from cuewatch_core.errors import InputError
from cuewatch_training.datasets.manifest import load_examples

LINES = (
    "Fighting003_x264.mp4  Fighting  60  150  300  330  \r\n\r\n"
    "RoadAccidents001_x264.mp4  RoadAccidents  210  300  -1  -1\r\n"
    "Normal_Videos_003_x264.mp4  Normal  -1  -1  -1  -1\r\n"
)


def ucf_crime(folder, lines):
    (folder / "Videos").mkdir()
    for name in ("Fighting003", "RoadAccidents001", "Normal_Videos_003"):
        (folder / "Videos" / f"{name}_x264.mp4").touch()
    (folder / "Temporal_Anomaly_Annotation_for_Testing_Videos.txt").write_text(lines, encoding="utf-8-sig", newline="")
    return load_examples(folder, "video")


def test_annotations_give_labels_and_the_moments_that_show_them(tmp_path):
    fight, crash, normal = ucf_crime(tmp_path, LINES)
    assert [(one.label, one.spans_s) for one in (fight, crash, normal)] == [
        ("fighting", ((2, 5), (10, 11))),
        ("crash", ((7, 10),)),
        ("normal", ()),
    ]
    assert [fight.may_show_label(start_s, start_s + 2) for start_s in (1, 6, 9)] == [True, False, True]
    assert normal.may_show_label(0, 2)


@pytest.mark.parametrize(
    ("line", "cause"),
    [("Gone.mp4 Abuse 1 2", "line 5: Gone.mp4 is nowhere"), ("Fighting003_x264.mp4 Fighting 1", "pairs of frames")],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    with pytest.raises(InputError, match=cause):
        ucf_crime(tmp_path, LINES + line)
