import pytest

from cuewatch_core.errors import InputError
from cuewatch_training.datasets.manifest import load_examples

CLEAN = "path,label,group\nclips/é.mp4,violence,yard\nclips/b.mp4,normal,gate\n"


@pytest.fixture
def load(tmp_path):
    (tmp_path / "clips").mkdir()
    for name in ("é.mp4", "b.mp4"):
        (tmp_path / "clips" / name).touch()

    def load(content):
        (tmp_path / "manifest.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_examples(tmp_path, "video")

    return load


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("label", "Label").replace("violence", "Violence"),
        CLEAN.replace("\n", "\r"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Clips, as of May\n\n" + CLEAN.replace(",", "\t"),
        CLEAN + CLEAN.splitlines()[-1],
        "\n" + CLEAN.replace("\n", "\n,,\n\n"),
    ],
)
def test_a_manifest_as_spreadsheets_save_it_reads_the_same(load, saved):
    assert len(load(CLEAN)) == 2
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "'path' is not there"),
        (CLEAN.replace("group", "camera"), "'group' is not there"),
        (CLEAN.replace("normal", ""), "line 3: 'label' is empty"),
        (CLEAN.replace("b.mp4", "c.mp4"), "line 3: clips/c.mp4: no such file"),
        (CLEAN.replace("normal", "normal."), "line 3: the label 'normal.'"),
        (CLEAN.replace("normal", '"nor\nmal"'), "the label"),
        (CLEAN + "clips/b.mp4,violence,gate", "line 4: clips/b.mp4 is listed above"),
        (CLEAN.splitlines()[0], "no files"),
        (CLEAN.encode("cp1252"), "UTF-8"),
        (CLEAN.encode("utf-16"), "UTF-8"),
    ],
)
def test_a_wrong_manifest_names_the_cause(load, content, cause):
    with pytest.raises(InputError, match=cause):
        load(content)


def test_a_group_is_one_in_any_letter_case(load):
    assert {example.group for example in load(CLEAN.replace("gate", "Yard"))} == {"yard"}


def test_class_folders_group_by_subfolder(tmp_path):
    for name in ("Violence/yard/1.mp4", "Violence/yard/2.mp4", "normal/yard/3.mp4", "normal/4.mp4"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    found = [(example.label, example.group) for example in load_examples(tmp_path, "video")]
    assert found == [("violence", "yard"), ("violence", "yard"), ("normal", "4"), ("normal", "yard")]
