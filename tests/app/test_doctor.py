"""`cuewatch doctor`, against real servers."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import make_url
from typer.testing import CliRunner

from cuewatch.cli import build_app
from cuewatch_core.networks.store import MODEL_FILE, ModelStore
from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.wiring import required_networks
from tests.gateway.databases import empty_database, postgres_server  # noqa: F401
from tests.gateway.harness import running
from tests.support.doctor import line_about, run_doctor
from tests.support.rtsp import PASSWORD, USER, free_port
from tests.support.settings import zone_rules
from tests.support.video import scenery, write_video


@pytest.fixture
def video(tmp_path):
    return write_video(tmp_path / "yard.mp4", [scenery()] * 10)


def test_a_new_installation_passes_and_nothing_is_made(tmp_path):
    result = run_doctor(tmp_path)
    assert (result.exit_code, result.stdout.splitlines()[-1]) == (0, "No problems found.")
    assert "cuewatch models prepare" in line_about("models", result)
    assert not any(word in result.stdout for word in ("Kafka:", "Triton:", "database:", "camera "))
    assert [path.name for path in tmp_path.iterdir()] == ["settings.yaml"]


@pytest.mark.parametrize(
    ("settings", "subject", "words"),
    [
        ({"detector": {"intervall_s": 1}}, "settings", "detector.intervall_s: unknown key"),
        ({"gateway": {"media_dir": "absent"}}, "settings", "not a folder"),
        ({"alerts": {"targets": {"chat": {"apprise": "nonsense://hunter2"}}}}, "settings", "targets.chat.apprise"),
        ({"detector": {"model": "absent.pt"}}, "models", "no such file"),
        ({"gateway": {"retention": {"min_free_gb": 1e9}}}, "disk", "Free some"),
        ({"gateway": {"database_url": "mysql://me:hunter2@127.0.0.1/x"}}, "database", "expected postgresql://"),
        ({"cameras": [{"id": "a", "source": "absent.mp4"}]}, "camera a", "No such file"),
        ({"cameras": [{"id": "a", "source": "me:hunter2@127.0.0.1/live"}]}, "camera a", "rtsp://"),
    ],
)
def test_a_fault_is_named_without_its_password(tmp_path, settings, subject, words):
    result = run_doctor(tmp_path, **settings)
    assert result.exit_code == 1
    assert words in line_about(subject, result, "FAIL")
    assert "hunter2" not in result.output


def test_what_would_be_silently_unused_is_a_warning(tmp_path):
    targets = {name: {"apprise": "json://127.0.0.1"} for name in ("first", "later", "forgotten")}
    alerts = {"targets": targets, "routes": [{"to": "first", "escalate": [{"after_s": 9, "to": "later"}]}]}
    result = run_doctor(tmp_path, alerts=alerts, models={"cache_dir": str(tmp_path), "weights_dir": str(tmp_path)})
    assert (result.exit_code, result.stdout.count("no alert reaches")) == (0, 1)
    assert "'forgotten'" in line_about("settings", result, "warn")
    assert "replaces none of the shipped weights" in result.stdout


def test_a_damaged_model_is_told_from_a_sound_one(tmp_path, networks):
    rules = zone_rules() | {"fusion_model": "noisy-or"}
    *_, spec = specs = required_networks(Settings(defaults=rules))
    list(map(networks.load, specs))
    models = Settings().models
    assert "2 of 2" in line_about("models", run_doctor(tmp_path, defaults=rules, models={}), "ok")
    damaged = tmp_path / "models" / spec.name
    shutil.copytree(ModelStore(models).folder(spec), damaged, ignore=shutil.ignore_patterns("*.bin"))
    (damaged / MODEL_FILE).write_bytes(b"<net")
    assert "delete the folder" in line_about("models", run_doctor(tmp_path, defaults=rules), "FAIL")


def test_cameras_added_through_the_api_are_checked_while_their_key_lasts(tmp_path, video):
    (tmp_path / "data").mkdir()
    with running(tmp_path / "data", gateway={"media_dir": tmp_path}) as served:
        served.client.post("/v1/cameras", json={"id": "yard", "source": video.name}).raise_for_status()
        assert "h264 at 320x240" in line_about("camera yard", run_doctor(tmp_path), "ok")
    (tmp_path / "data/secret.key").unlink()
    assert "Restore `secret.key`" in line_about("camera yard", run_doctor(tmp_path), "FAIL")
    assert not (tmp_path / "data/secret.key").exists()

    with closing(sqlite3.connect(tmp_path / "data/cuewatch.db")) as database, database:
        database.execute("UPDATE alembic_version SET version_num = '9999'")
    assert "newer Cuewatch" in line_about("database", run_doctor(tmp_path), "FAIL")
    (tmp_path / "data/cuewatch.db").write_bytes(b"not a database" * 99)
    assert "restore a backup" in line_about("database", run_doctor(tmp_path), "FAIL")


def test_a_data_folder_that_is_a_file(tmp_path):
    (tmp_path / "data").touch()
    assert "--data-dir" in line_about("disk", run_doctor(tmp_path), "FAIL")


@pytest.mark.slow
def test_postgres(tmp_path, postgres_server):  # noqa: F811
    with empty_database(postgres_server) as url:
        assert "when it starts" in line_about("database", run_doctor(tmp_path, gateway={"database_url": url}), "warn")
        CliRunner().invoke(build_app(), ["migrate", "--config", str(tmp_path / "settings.yaml")])
        assert "up to date" in line_about("database", run_doctor(tmp_path, gateway={"database_url": url}), "ok")
    assert make_url(url).database in line_about("database", run_doctor(tmp_path, gateway={"database_url": url}), "FAIL")
    stopped = run_doctor(tmp_path, gateway={"database_url": f"postgresql://me:a@hunter2@127.0.0.1:{free_port()}/x"})
    assert "refused" in line_about("database", stopped, "FAIL")
    assert "hunter2" not in stopped.output


@pytest.mark.slow
def test_each_camera_says_what_is_wrong_with_it(tmp_path, rtsp_server, video):
    with rtsp_server.camera("locked", video) as url:
        expected = {
            url.replace("//", f"//{USER}:{PASSWORD}@"): ("ok", "h264 at 320x240"),
            url.replace("//", f"//{USER}:hunter2@"): ("FAIL", "user name or password"),
            rtsp_server.url("absent"): ("FAIL", "no stream at this path"),
            f"rtsp://{USER}:hunter2@127.0.0.1:{free_port()}/live": ("FAIL", "address and port"),
        }
        result = run_doctor(tmp_path, cameras=[{"id": f"c{n}", "source": source} for n, source in enumerate(expected)])
    for number, (state, words) in enumerate(expected.values()):
        assert words in line_about(f"camera c{number}", result, state)
    assert result.stdout.endswith("3 problems found.\n")
    assert not any(secret in result.output for secret in ("hunter2", PASSWORD))
