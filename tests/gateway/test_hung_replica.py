"""A replica that stops while it has the writers' lock, on a real Postgres."""

import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import text

from cuewatch_core.settings import Settings
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store.database import UNAVAILABLE, Database
from tests.gateway.databases import empty_database
from tests.gateway.harness import incident, running
from tests.support.rtsp import wait_until

pytestmark = pytest.mark.slow

# It stops inside the transaction that stores its incident.
REPLICA = """
import os, signal, sys
from pathlib import Path
from sqlalchemy import event
from cuewatch_core.settings import Settings
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store.database import UNAVAILABLE
from tests.gateway.harness import incident

gateway = Gateway(Settings(gateway={"database_url": sys.argv[1]}), Path(sys.argv[2]))

@event.listens_for(gateway.database.engine, "commit", once=True)
def hang(_):
    print("locked", flush=True)
    os.kill(os.getpid(), signal.SIGSTOP)

gateway.recorder.submit(incident("of-the-hung", "yard"))
while True:
    try:
        sys.exit(gateway.recorder.flush())
    except UNAVAILABLE:
        pass
"""


@pytest.fixture
def url(postgres_server):
    with empty_database(postgres_server) as url:
        yield url


def with_timeouts(url, **timeouts):
    return f"{url}?options=" + "%20".join(f"-c{name}%3D{value}" for name, value in timeouts.items())


@contextmanager
def hung_replica(url, folder):
    with subprocess.Popen([sys.executable, "-c", REPLICA, url, folder], stdout=subprocess.PIPE, text=True) as replica:
        try:
            assert replica.stdout.readline() == "locked\n"
            yield replica
        finally:
            replica.kill()


def test_the_others_go_on_and_neither_loses_an_incident(url, tmp_path):
    """Ours gives up on the lock several times before the hung one loses it."""
    hasty = with_timeouts(url, idle_in_transaction_session_timeout="2s")
    gateway = {"database_url": with_timeouts(url, lock_timeout="300ms")}
    with running(tmp_path, gateway=gateway) as served, hung_replica(hasty, tmp_path) as replica:
        served.gateway.recorder.submit(incident("ours", "yard"))
        wait_until(lambda: served.client.get("/v1/incidents/ours").is_success, "our incident")
        replica.send_signal(signal.SIGCONT)
        assert replica.wait(60) == 0
        assert served.client.get("/v1/incidents/of-the-hung").is_success


def test_a_timeout_while_alerts_are_queued_keeps_the_incident_waiting(url, tmp_path, monkeypatch):
    hasty = with_timeouts(url, idle_in_transaction_session_timeout="500ms")
    with closing(Gateway(Settings(gateway={"database_url": hasty}), tmp_path)) as gateway:
        monkeypatch.setattr(
            gateway.alerts, "on_incident", lambda session, *_: [session.execute(text("SELECT 1")), time.sleep(0.7)]
        )
        gateway.recorder.submit(incident("slow", "yard"))
        with pytest.raises(UNAVAILABLE):
            gateway.recorder.flush()
        monkeypatch.undo()
        gateway.recorder.flush()
        with gateway.database.read() as session:
            assert session.scalar(text("SELECT id FROM incidents")) == "slow"


def test_only_slow_work_may_outlast_the_statement_timeout(url):
    with closing(Database(url)) as database, database.read() as session:
        names = ("idle_in_transaction_session", "lock", "statement")
        assert [session.scalar(text(f"SHOW {name}_timeout")) for name in names] == ["10s", "15s", "30s"]
    with closing(Database(with_timeouts(url, statement_timeout="200ms"))) as database:
        with database.write(slow=True) as session:
            session.execute(text("SELECT pg_sleep(0.3)"))
        with pytest.raises(UNAVAILABLE), database.write() as session:
            session.execute(text("SELECT pg_sleep(5)"))
        with database.write() as session:
            slow = "CREATE FUNCTION slow() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN {} END $$"
            once = "IF to_regclass('alembic_version') IS NULL THEN PERFORM pg_sleep(0.3); END IF;"
            session.execute(text("SET LOCAL statement_timeout = 0"))
            session.execute(text(slow.format(once)))
            session.execute(text("CREATE EVENT TRIGGER slow ON ddl_command_start EXECUTE FUNCTION slow()"))
        database.migrate()
        assert database.is_migrated()
