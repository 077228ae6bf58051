import time
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from sqlalchemy import select

from cuewatch_core.settings import Settings
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store.tables import IncidentRow, OutboxRow, SnoozeRow
from tests.alerts.receivers import http_server, mail_server
from tests.gateway.databases import database_url, postgres_server  # noqa: F401
from tests.gateway.harness import PATIENCE_S, camera

SITES = [{"id": "depot", "name": "Depot", "timezone": "Asia/Tokyo"}]
CAMERAS = [
    camera("yard", name="Yard", site="depot", tags=["outdoor"]),
    camera("gate", name="Gate", site="depot"),
    camera("dock", name="Dock", site="depot"),
    camera("hall"),
]


class Stepped:
    """A gateway whose workers do not run: the test says what time it is."""

    def __init__(self, gateway):
        self.gateway = gateway

    def send(self, *messages):
        for message in messages:
            self.gateway.recorder.submit(message)
        self.gateway.recorder.flush()

    def work(self, later_s=0):
        """Do what is due this long from now, until nothing more gets through."""
        now_s = time.time() + later_s
        self.gateway.alerts.check_incidents(now_s)
        self.gateway.alerts.check_cameras(now_s)
        sent = -1
        while sent < (sent := self.states().count("sent")):
            for delivery in self.gateway.alerts.dispatch(now_s):
                delivery.result(PATIENCE_S)

    def outbox(self):
        with self.gateway.database.read() as session:
            return session.scalars(select(OutboxRow).order_by(OutboxRow.id)).all()

    def states(self):
        return [row.state for row in self.outbox()]

    def acknowledge(self, incident_id):
        with self.gateway.database.write() as session:
            session.get(IncidentRow, incident_id).acknowledged_s = time.time()

    def snooze(self, for_s, **what):
        with self.gateway.database.write() as session:
            session.add(SnoozeRow(id=str(what), until_s=time.time() + for_s, created_by="test", **what))


@pytest.fixture
def stepped(tmp_path, database_url):  # noqa: F811
    """Takes the `alerts` settings. A second call gives a second replica."""
    with ExitStack() as cleanup:

        def open_gateway(**alerts):
            settings = Settings(alerts=alerts, sites=SITES, cameras=CAMERAS, gateway={"database_url": database_url})
            gateway = Gateway(settings, tmp_path)
            cleanup.callback(gateway.close)
            cleanup.callback(gateway.alerts.close)
            return Stepped(gateway)

        yield open_gateway


@pytest.fixture
def clock(monkeypatch):
    """The wall clock stands still at `now_s` until the test moves it."""
    clock = SimpleNamespace(now_s=float(int(time.time())))
    monkeypatch.setattr(time, "time", lambda: clock.now_s)
    return clock


@pytest.fixture
def receiver():
    with http_server() as server:
        yield server


@pytest.fixture
def mailbox():
    with mail_server() as server:
        yield server
