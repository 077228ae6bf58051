"""An empty database of each kind. Postgres is the server at CUEWATCH_TEST_POSTGRES, or a temporary one."""

import os
import secrets
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from tests.support.rtsp import free_port


@contextmanager
def postgres():
    """Yields the URL of a superuser."""
    if url := os.environ.get("CUEWATCH_TEST_POSTGRES"):
        yield url
        return
    initdb = shutil.which("initdb")
    assert initdb, "put Postgres's initdb on PATH, or set CUEWATCH_TEST_POSTGRES to a server's URL"
    programs, port = Path(initdb).resolve().parent, free_port()
    # Postgres refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--no-sync", "--auth=trust", "--username=cuewatch", "--encoding=UTF8", "--no-locale")
        run("pg_ctl", "start", "--log=log", "-o", f"-h 127.0.0.1 -p {port} -k ''")
        try:
            yield f"postgresql://cuewatch@127.0.0.1:{port}/postgres"
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@contextmanager
def empty_database(server_url):
    name = f"cuewatch_{secrets.token_hex(4)}"
    with psycopg.connect(server_url, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        try:
            yield make_url(server_url).set(database=name).render_as_string(hide_password=False)
        finally:
            connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(scope="session")
def postgres_server():
    with postgres() as url:
        yield url


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def database_url(request, tmp_path):
    if request.param == "sqlite":
        yield f"sqlite:///{tmp_path}/cuewatch.db"
    else:
        with empty_database(request.getfixturevalue("postgres_server")) as url:
            yield url
