from contextlib import closing

from sqlalchemy import select

from cuewatch_core.settings import Settings
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.store.tables import IncidentRow, OutboxRow
from tests.gateway.harness import incident


def test_incidents_that_waited_for_the_database_are_stored_and_alerted_by_the_next_start(tmp_path):
    settings = Settings(alerts={"targets": {"hook": {"webhook": "http://127.0.0.1:9/", "secret": "s" * 32}}})
    spool = tmp_path / "spool"
    with closing(Gateway(settings, tmp_path)) as killed:
        killed.recorder.spool_in(spool)
        for revision, state in enumerate(["open", "closed"], 1):
            killed.recorder.submit(incident("fight", "yard", revision=revision, state=state))
    (spool / "0.Incident").touch()
    with closing(Gateway(settings, tmp_path)) as gateway:
        gateway.recorder.spool_in(spool)
        with gateway.database.read() as session:
            assert session.execute(select(IncidentRow.id, IncidentRow.state)).all() == [("fight", "closed")]
            assert session.scalars(select(OutboxRow.incident_id)).all() == ["fight"]
    assert list(spool.iterdir()) == []
