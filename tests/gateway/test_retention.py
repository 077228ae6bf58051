import time

from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import delete

from cuewatch_core.evidence_store import EvidenceFolder
from cuewatch_gateway.store.tables import Base, EvidenceRow, IncidentRow
from tests.gateway.harness import evidence, incident, running
from tests.support.rtsp import wait_until

HOUR_S, DAY_S = 3600, 86400


def add(served, id, state="closed", size=10):
    served.send(incident(id, "yard", state=state), evidence(served, id, "clip", bytes(size)))


def on_disk(served):
    return sorted(path.stem for path in served.gateway.evidence_dir.iterdir())


def test_migrations_build_the_tables_that_the_code_uses(served):
    with served.gateway.database.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Base.metadata) == []


def test_retention_is_set_through_the_api_and_says_first_what_would_go(served):
    def lower(**query):
        return served.client.patch("/v1/retention", json={"evidence_hours": 1e-9, "hold_days": 2}, params=query).json()

    for id in ("plain", "held"):
        add(served, id)
    add(served, "open", state="open")
    served.client.put("/v1/incidents/held/hold")
    served.client.patch("/v1/retention", json={"evidence_hours": 100}).raise_for_status()
    assert lower(dry_run=True)["deletes"]["evidence_files"] == 1
    served.gateway.retention.sweep_evidence(time.time() + 99 * HOUR_S)
    assert on_disk(served) == ["held", "open", "plain"]
    assert served.client_for("admin", ["north"]).patch("/v1/retention", json={}).status_code == 403
    lower()
    served.gateway.retention.sweep_evidence(time.time() + 3 * DAY_S)
    assert on_disk(served) == ["held", "open"]
    [entry] = served.client.get("/v1/audit?action=retention&limit=1").json()["items"]
    assert entry["detail"] == "evidence_hours 100 to 1e-09, hold_days 30 to 2"


def test_evidence_goes_after_72_hours_unless_held(served):
    add(served, "plain")
    add(served, "true")
    (served.gateway.evidence_dir / "plain.jpg").touch()
    (served.gateway.evidence_dir / "torn.mp4.partial").touch()
    served.client.put("/v1/incidents/true/review", json={"verdict": True})
    sweep, now_s = served.gateway.retention.sweep_evidence, time.time()
    sweep(now_s + 71 * HOUR_S)
    assert on_disk(served) == ["plain", "plain", "torn.mp4", "true"]
    sweep(now_s + 73 * HOUR_S)
    assert on_disk(served) == ["true"]
    assert served.client.get("/v1/incidents/plain").json()["clip"] == "deleted"
    assert served.client.get("/v1/incidents/plain/clip").status_code == 410
    sweep(now_s + 31 * DAY_S)
    assert on_disk(served) == []


def test_evidence_goes_without_anyone_asking(tmp_path, monkeypatch):
    monkeypatch.setattr(EvidenceFolder, "sweep_every_s", 0.05)
    with running(tmp_path, housekeeping=True, gateway={"retention": {"evidence_hours": 1e-9}}) as served:
        add(served, "open", state="open")
        add(served, "plain")
        wait_until(lambda: on_disk(served) == ["open"], "the sweep")


def test_files_of_incidents_that_the_database_has_lost_stay_as_long_as_a_hold(served):
    add(served, "lost")
    with served.gateway.database.write() as session:
        session.execute(delete(EvidenceRow))
        session.execute(delete(IncidentRow))
    sweep, noticed_s = served.gateway.retention.sweep_evidence, time.time() + 100 * DAY_S
    for days in (0, 29):
        sweep(noticed_s + days * DAY_S)
        assert (on_disk(served), served.gateway.retention.storage(noticed_s).unknown_files) == (["lost"], 1)
    sweep(noticed_s + 31 * DAY_S)
    assert on_disk(served) == []


def test_probes_and_figures_tell_of_a_folder_that_cannot_be_written(served):
    def answers():
        served.gateway.retention.check_store()
        return [served.client.get(path).status_code for path in ("/readyz", "/readyz?exclude=evidence", "/metrics")]

    folder = served.gateway.evidence_dir
    folder.rmdir()
    assert (answers(), folder.is_dir()) == ([200, 200, 200], True)
    folder.rmdir()
    folder.symlink_to("unmounted")
    assert answers() == [503, 200, 200]
    assert served.client.get("/v1/storage").json()["failure"]
    assert "cuewatch_evidence_failing 1.0" in served.client.get("/metrics").text


def test_at_the_quota_the_oldest_unheld_evidence_goes_first(tmp_path, database_url):
    with running(
        tmp_path, gateway={"database_url": database_url, "retention": {"evidence_quota_gb": 3500e-9}}
    ) as served:
        for id in ("held", "ongoing", "older", "old", "new"):
            add(served, id, "open" if id == "ongoing" else "closed", size=1000)
        served.client.put("/v1/incidents/held/hold")
        served.gateway.retention.sweep_evidence(time.time() + HOUR_S)
        assert on_disk(served) == ["held", "new", "ongoing"]
        storage = served.client.get("/v1/storage").json()
        assert (storage["used_bytes"], storage["full"]) == (3000, True)


def test_a_full_disk_is_treated_like_the_quota(tmp_path):
    with running(tmp_path, gateway={"retention": {"min_free_gb": 1e9}}) as served:
        add(served, "old")
        served.gateway.retention.sweep_evidence(time.time() + HOUR_S)
        assert on_disk(served) == []


def test_records_go_after_a_year_unless_held(served):
    add(served, "plain")
    add(served, "held")
    served.client.put("/v1/incidents/held/hold", json={"days": 400})
    served.gateway.retention.sweep_records(time.time() + 366 * DAY_S)
    assert [item["id"] for item in served.client.get("/v1/incidents").json()["items"]] == on_disk(served) == ["held"]
    assert served.client.get("/v1/audit").json()["items"] == []
