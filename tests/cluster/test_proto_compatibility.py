"""`make lint` refuses a change that would break the readers of our topics."""

import shutil
import subprocess

import pytest

from tests.cluster.support import ROOT

RISK = "proto/cuewatch/v1/risk.proto"


def git(folder, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "--all")
    git(folder, "commit", "--allow-empty", "--message=Change")


def check(folder):
    script = ROOT / ".ci/check-proto-compatibility"
    return subprocess.run([script], cwd=folder, capture_output=True, encoding="utf-8", check=False)


def edit(folder, old, new):
    text = (folder / RISK).read_text(encoding="utf-8")
    assert old in text
    (folder / RISK).write_text(text.replace(old, new), encoding="utf-8")


@pytest.fixture
def origin(tmp_path):
    """Its first commit has no proto."""
    git(tmp_path, "init", "--initial-branch=main", folder := tmp_path / "origin")
    commit(folder)
    shutil.copytree(ROOT / "proto", folder / "proto")
    shutil.copy(ROOT / "buf.yaml", folder)
    commit(folder)
    return folder


def test_the_first_proto_and_a_new_field_pass(origin):
    assert check(origin).returncode == 0
    edit(origin, "camera_id = 1;", "camera_id = 1; string note = 900;")
    assert check(origin).returncode == 0


def test_a_renumbered_field_fails_uncommitted_on_main_and_deep_in_a_clones_branch(origin, tmp_path):
    git(tmp_path, "clone", origin, clone := tmp_path / "clone")
    git(clone, "switch", "--create", "work")
    for folder in (origin, clone):
        edit(folder, "camera_id = 1;", "camera_id = 900;")
    refusals = [check(origin)]
    for folder in (origin, clone, clone):
        commit(folder)
    refusals += [check(origin), check(clone)]
    assert all(refusal.returncode and "camera_id" in refusal.stdout for refusal in refusals)
