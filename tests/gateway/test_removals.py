"""What a removed camera or site leaves behind, when its id is used again."""

import time

import pytest
from sqlalchemy import delete, select

from cuewatch_gateway.store.tables import OutageRow, RemovedRow, SnoozeRow
from tests.alerts.receivers import http_server
from tests.gateway.harness import camera, incident, running
from tests.support.rtsp import wait_until

ELSEWHERE = "rtsp://camera.example/elsewhere"


def listed(client, **filters):
    return {item["id"]: item["camera_id"] for item in client.get("/v1/incidents", params=filters).json()["items"]}


def snoozes(served):
    return served.client.get("/v1/snoozes").json()["items"]


def test_a_new_camera_has_nothing_of_a_deleted_one(served):
    for number in (1, 2):
        served.send(incident(f"old-{number}", "yard"))
        served.client.post("/v1/snoozes", json={"camera_id": "yard", "minutes": 60}).raise_for_status()
        served.client.delete("/v1/cameras/yard").raise_for_status()
        assert (snoozes(served), listed(served.client, camera="yard")) == ([], {f"old-{number}": "yard"})
        served.client.put("/v1/cameras?dry_run=true", json={"cameras": [camera("yard")]}).raise_for_status()
        assert listed(served.client, camera="yard")
        served.client.post("/v1/cameras", json=camera("yard")).raise_for_status()
        served.send(incident(f"old-{number}", "yard", state="closed", revision=2))
        assert listed(served.client, camera="yard") == {}
    assert listed(served.client) == {"old-1": "yard~removed-1", "old-2": "yard~removed-2"}


def test_a_new_camera_does_not_wait_out_a_deleted_ones_cool_down(tmp_path):
    with http_server() as receiver:
        alerts = {"targets": {"hook": receiver.target()}, "routes": [{"to": "hook", "cooldown_s": 3600}]}
        with running(tmp_path, alerts=alerts) as served:
            for number in (1, 2):
                served.client.post("/v1/cameras", json=camera("yard")).raise_for_status()
                served.send(incident(f"fight-{number}", "yard"))

                def all_are_sent(wanted=number):
                    return len(served.client.get("/v1/alerts?state=sent").json()["items"]) == wanted

                wait_until(all_are_sent, "its alert")
                served.client.delete("/v1/cameras/yard").raise_for_status()


def test_what_an_earlier_version_left_behind_is_not_inherited(served):
    served.send(incident("old", "gate"))
    with served.gateway.database.write() as session:
        session.add(SnoozeRow(id="s", site="default", camera_id="gate", until_s=time.time() + 60, created_by="me"))
        session.add(OutageRow(camera_id="gate", target="hook"))
    served.client.post("/v1/cameras", json=camera("gate")).raise_for_status()
    assert (snoozes(served), listed(served.client)) == ([], {"old": "gate~removed-1"})
    with served.gateway.database.read() as session:
        assert session.scalar(select(OutageRow)) is None


@pytest.mark.parametrize(
    ("source", "owner"), [("rtsp://me:new@camera.example/yard", "yard"), (ELSEWHERE, "yard~removed-1")]
)
def test_a_camera_left_out_of_a_list_is_known_again_by_its_address(tmp_path, source, owner):
    with running(tmp_path, cameras=[camera("yard")]) as served:
        served.send(incident("old", "yard"))
    with running(tmp_path) as served:
        assert listed(served.client) == {"old": "yard"}
    with running(tmp_path, cameras=[camera("yard", source=source)]) as served:
        assert listed(served.client) == {"old": owner}

        served.client.put("/v1/cameras", json={"cameras": [camera("gate")]}).raise_for_status()
        served.send(incident("other", "gate"))
        for cameras in ([], [camera("gate", source=source.replace("yard", "gate"))]):
            served.client.put("/v1/cameras?prune=true", json={"cameras": cameras}).raise_for_status()
        assert listed(served.client)["other"] == owner.replace("yard", "gate")


def test_an_id_that_is_made_from_a_name_was_never_used(served):
    def add(name):
        return served.client.post("/v1/cameras", json={"name": name, "source": ELSEWHERE})

    served.send(incident("old", "cafe-door-2"))
    assert add("Café door").json()["id"] == "cafe-door"
    served.client.delete("/v1/cameras/cafe-door").raise_for_status()
    assert [add(name).json()["id"] for name in ("Café door", "Yard", "門")] == ["cafe-door-3", "yard-2", "camera"]
    assert add("").status_code == 422


def test_a_new_site_has_nothing_of_a_deleted_one(served):
    former = served.client_for("viewer", ["north"])
    served.send(incident("old", "dock", site="north"))
    served.client.post("/v1/snoozes", json={"site": "north", "minutes": 60}).raise_for_status()
    for path in ("cameras/dock", "sites/north"):
        served.client.delete(f"/v1/{path}").raise_for_status()
    assert snoozes(served) == []
    later = served.client_for("viewer", ["north"])
    batch = {"sites": [{"id": "north"}], "cameras": [camera("pier", site="north")]}
    served.client.put("/v1/cameras", json=batch).raise_for_status()
    served.send(incident("new", "pier", site="north"))
    assert (listed(former), listed(later)) == ({"old": "dock"}, {"new": "pier"})
    assert former.get("/v1/cameras").json()["items"] == []


@pytest.mark.parametrize("noted", [True, False], ids=["now", "by an earlier version"])
def test_a_site_that_is_put_back_in_the_file_keeps_its_incidents_and_keys(tmp_path, noted):
    file = {"sites": [{"id": "north"}], "cameras": [camera("dock", site="north")]}
    with running(tmp_path, **file) as served:
        key = served.key_for("viewer", ["north"])["key"]
        served.send(incident("old", "dock", site="north"))
    with running(tmp_path) as served, served.gateway.database.write() as session:
        if not noted:
            session.execute(delete(RemovedRow))
    with running(tmp_path, **file) as served:
        assert listed(served.client_with(key), site="north") == {"old": "dock"}
