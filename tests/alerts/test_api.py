import time

import pytest

from cuewatch_gateway.alerts import outbox
from tests.gateway.harness import camera, incident, running
from tests.support.rtsp import wait_until


@pytest.fixture
def served(tmp_path, receiver, mailbox):
    targets = {"hook": receiver.target("the-token"), "guards": {"email": "guard@example.org"}}
    alerts = {"smtp": mailbox.smtp, "targets": targets, "picture_wait_s": 0}
    with running(tmp_path, alerts=alerts, sites=[{"id": "north"}], cameras=[camera("hall")]) as served:
        yield served


def test_a_test_alert_says_what_became_of_it(served, receiver, mailbox):
    assert served.client.post("/v1/alerts/targets/guards/test").json() == {"delivered": True, "error": None}
    assert mailbox.messages[0]["Subject"] == "Test from Cuewatch"
    receiver.status = 403
    outcome = served.client.post("/v1/alerts/targets/hook/test").json()
    assert outcome == {"delivered": False, "error": f"127.0.0.1:{receiver.server_port} answered with status 403"}
    assert served.client.post("/v1/alerts/targets/nobody/test").status_code == 404
    assert served.client.get("/v1/audit").json()["items"][0]["action"] == "alert.test"


def test_admins_see_what_is_failing_but_no_secret(served, receiver):
    receiver.status = 500
    served.send(incident("a", "hall"))
    wait_until(lambda: served.client.get("/v1/alerts/targets").json()["items"][0]["failing"] == 1, "the deliveries")
    [sent] = wait_until(lambda: served.client.get("/v1/alerts?state=sent").json()["items"], "the deliveries")
    assert (sent["target"], sent["title"], sent["incident_id"]) == ("guards", "Violence at hall", "a")
    for path in ("", "/targets", "/routes"):
        assert "the-token" not in served.client.get(f"/v1/alerts{path}").raise_for_status().text


def test_others_see_and_send_nothing(served):
    served.send(incident("a", "hall"))
    operator, local_admin = served.client_for("operator"), served.client_for("admin", ["north"])
    for client in (operator, local_admin):
        assert client.post("/v1/alerts/targets/hook/test").status_code == 403
        assert [client.get(f"/v1/alerts/{part}").status_code for part in ("targets", "routes")] == [403, 403]
    assert operator.get("/v1/alerts").status_code == 403
    assert local_admin.get("/v1/alerts").json()["items"] == []


def test_alerts_that_were_given_up_stay_until_they_are_retried_or_dismissed(served, receiver, mailbox):
    def listed(state):
        return served.client.get("/v1/alerts", params={"state": state}).json()["items"]

    def give_up_all():
        served.gateway.alerts.tidy(time.time() + 2 * outbox.KEPT_S)
        return len(listed("failed")) == 5

    receiver.status = 503
    served.send(*(incident(kind, "hall", kind=kind) for kind in ("fire", "fall", "crash", "weapon", "violence")))
    wait_until(give_up_all, "the failures")
    wait_until(lambda: len(listed("sent")) == 5, "the mails")
    assert served.client.get("/v1/alerts/targets").json()["items"][0]["given_up"] == 5
    receiver.status = 200
    violence, weapon, crash, *_ = (f"/v1/alerts/{alert['id']}" for alert in listed("failed"))
    assert served.client_for("admin", ["north"]).post(f"{crash}/retry").status_code == 404
    assert served.client.post(f"{weapon}/retry", json={"to": "nobody"}).status_code == 422
    assert served.client.post(f"{violence}/dismiss").json()["state"] == "dismissed"
    assert served.client.post(f"{weapon}/retry", json={"to": "guards"}).json()["target"] == "guards"
    # Its incident is still open, and its own target must not get it after all.
    served.gateway.alerts.check_incidents(time.time())
    assert served.client.post(f"{crash}/retry").json()["state"] == "pending"
    assert served.client.post(f"{crash}/retry").status_code == 404
    wait_until(lambda: len(listed("sent")) == 7, "the retries")
    assert served.client.post("/v1/alerts/targets/hook/retry").json() == {"retried": 2}
    wait_until(lambda: len(listed("sent")) == 9, "the retries")
    assert receiver.titles("the-token") == ["Crash at hall", "Fire at hall", "Fall at hall"]
    assert (mailbox.subjects()[5:], listed("failed")) == (["Weapon at hall"], [])
    dismissed = [(alert["target"], alert["title"]) for alert in listed("dismissed")]
    assert dismissed == [("hook", "Weapon at hall"), ("hook", "Violence at hall")]
