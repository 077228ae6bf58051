"""Starting on a lost or damaged database, or with a secret key that is no secret."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import text
from typer.testing import CliRunner

from cuewatch.cli import build_app
from cuewatch_core.errors import CuewatchError
from cuewatch_core.settings import Settings
from cuewatch_gateway import vault
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store.database import UNAVAILABLE, Database
from cuewatch_gateway.store.tables import Base
from tests.gateway.harness import camera, evidence, incident, running
from tests.support.doctor import line_about, run_doctor
from tests.support.rtsp import wait_until


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


def command(name, data, **env):
    return CliRunner().invoke(build_app(), [name, "--data-dir", str(data)], env=env, catch_exceptions=False).stdout


def hold_a_clip(data, **settings):
    with running(data, **settings) as served:
        served.send(incident("held", "yard", state="closed"), evidence(served, "held", "clip", b"clip"))
        served.client.put("/v1/incidents/held/hold").raise_for_status()
    os.utime(data / "evidence/held.mp4", (0, 0))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("emptied", [False, True], ids=["missing", "zero bytes"])
def test_a_start_on_a_lost_file_changes_nothing_until_the_backup_is_back(data, tmp_path, emptied):
    hold_a_clip(data)
    for name in ("cuewatch.db", "secret.key"):
        shutil.move(data / name, tmp_path)
    if emptied:
        (data / "cuewatch.db").touch()
        (data / "cuewatch.db-wal").write_bytes(b"what a recovery could use")
    before = contents(data)
    for _ in range(2):
        with pytest.raises(CuewatchError, match=r"cuewatch\.db is missing or empty.*backup.*start-afresh"):
            Gateway(Settings(), data)
        assert "start-afresh" in line_about("database", run_doctor(tmp_path), "FAIL")
    assert contents(data) == before
    for name in ("cuewatch.db", "secret.key"):
        shutil.copy(tmp_path / name, data)
    with running(data) as served:
        assert served.client.get("/v1/incidents/held/clip").content == b"clip"


def test_tables_alone_do_not_pass_for_the_database_but_starting_afresh_does(data, database_url):
    gateway, env = {"database_url": database_url}, {"CUEWATCH_GATEWAY__DATABASE_URL": database_url}
    hold_a_clip(data, gateway=gateway)
    with pytest.raises(CuewatchError, match="is in use"):
        command("start-afresh", data, **env)
    with closing(Database(database_url)) as database:
        with database.write() as session:
            Base.metadata.drop_all(session.connection())
            session.execute(text("DROP TABLE alembic_version"))
        for _ in ("no tables", "after `cuewatch migrate`"):
            with pytest.raises(CuewatchError, match="missing or empty"):
                Gateway(Settings(gateway=gateway), data)
            database.migrate()
    assert "is ready" in command("start-afresh", data, **env)
    with running(data, gateway=gateway) as served:
        assert served.client.get("/v1/incidents").json()["items"] == []


def test_a_first_start_is_not_put_off_by_files_that_are_no_evidence(data):
    (data / "evidence/lost+found").mkdir(parents=True)
    (data / "evidence/.keep").touch()
    with running(data) as served:
        assert served.client.get("/v1/sites/default").status_code == 200
    assert (data / "secret.key").stat().st_mode & 0o777 == 0o600


def spoil(file, table):
    with closing(sqlite3.connect(file)) as database:
        ((size,),) = database.execute("PRAGMA page_size")
        ((page,),) = database.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [table or "sites"])
    with file.open("r+b") as opened:
        opened.seek((page - 1) * size if table else 0)
        opened.write(b"\xff" * size)


@pytest.mark.parametrize("table", [None, "sites", "incidents"])
def test_a_damaged_database_is_refused_with_its_path_and_the_remedy(data, tmp_path, table):
    hold_a_clip(data)
    spoil(data / "cuewatch.db", table)
    with pytest.raises(CuewatchError) as refusal:
        Gateway(Settings(), data)
    for words in (str(refusal.value), line_about("database", run_doctor(tmp_path), "FAIL")):
        assert f"{data / 'cuewatch.db'} is damaged" in words
        assert "restore a backup" in words


def test_damage_that_comes_later_is_no_reason_to_drop_an_incident(data):
    with closing(Gateway(Settings(), data)) as gateway:
        gateway.database.close()
        sound = (data / "cuewatch.db").read_bytes()
        spoil(data / "cuewatch.db", "incidents")
        gateway.recorder.submit(incident("fight", "yard"))
        with pytest.raises(UNAVAILABLE):
            gateway.recorder.flush()
        gateway.database.close()
        (data / "cuewatch.db").write_bytes(sound)
        gateway.recorder.flush()
        with gateway.database.read() as session:
            assert session.scalar(text("SELECT id FROM incidents")) == "fight"


@pytest.mark.parametrize("secret", ["", " \n" * 32, "\0" * 43, "hunter2"])
def test_a_weak_secret_key_is_refused(data, tmp_path, secret):
    (data / "secret.key").write_text(secret)
    with pytest.raises(CuewatchError, match=r"secret\.key is empty, or.*replace-key"):
        Gateway(Settings(), data)
    assert "replace-key" in line_about("secret key", run_doctor(tmp_path), "FAIL")
    assert contents(data) == {data / "secret.key": secret.encode()}
    with pytest.raises(ValueError, match="at least 32 characters"):
        Settings(gateway={"secret_key": secret})


def test_an_installation_that_ran_with_an_empty_key_keeps_its_cameras(data, monkeypatch):
    (data / "secret.key").touch()
    monkeypatch.setattr(vault, "is_weak_secret", lambda _: False)
    with running(data) as served:
        served.client.post("/v1/cameras", json=camera("yard", analysis_source="rtsp://camera.example/small"))
        old_key = served.key_for("viewer")["key"]
    monkeypatch.undo()
    assert "'viewer' (viewer; all sites) no longer works" in command("replace-key", data)
    with running(data) as served:
        watched = wait_until(lambda: served.cameras.watched.get("yard"), "the camera")
        assert (watched.source, watched.small) == (camera("yard")["source"], "rtsp://camera.example/small")
        assert served.client_with(old_key).get("/v1/cameras").status_code == 401
