import time

from cuewatch_gateway.alerts import incidents, outbox
from tests.alerts.receivers import http_server
from tests.gateway.harness import camera, incident, running
from tests.support.rtsp import wait_until


def test_a_refused_alert_survives_a_restart_and_keeps_its_id(stepped, receiver):
    receiver.status = 503
    before = stepped(targets={"hook": receiver.target()})
    before.send(incident("a", "hall"))
    before.work()
    assert before.outbox()[0].error.endswith("answered with status 503")
    receiver.status = 200
    after = stepped(targets={"hook": receiver.target()})
    after.work(outbox.LONGEST_PAUSE_S)
    refused, accepted = receiver.requests
    assert (refused.headers["Webhook-Id"], refused.body) == (accepted.headers["Webhook-Id"], accepted.body)
    assert after.states() == ["sent"]


def test_an_alert_claimed_by_a_replica_that_died_goes_when_its_lease_ends(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()})
    served.send(incident("a", "hall"))
    settings, now_s = served.gateway.settings, time.time()
    with served.gateway.database.write() as session:
        incidents.release(session, settings, now_s)
        assert outbox.claim(session, settings.alerts, ["hook"], now_s)
    assert served.gateway.alerts.dispatch(now_s + outbox.LEASE_S - 1) == []
    served.work(outbox.LEASE_S)
    assert len(receiver.alerts()) == 1


def test_replicas_that_all_hear_each_incident_send_it_once(stepped, receiver):
    replicas = [stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook", "cooldown_s": 0}]) for _ in "abc"]
    for replica in replicas:
        replica.gateway.alerts.start()
    for number in range(12):
        for replica in replicas:
            replica.send(incident(str(number), "hall"))
    wait_until(lambda: replicas[0].states() == ["sent"] * 12, "the deliveries")
    assert sorted(int(alert["incident"]["id"]) for alert in receiver.alerts()) == list(range(12))


def test_a_receiver_that_hangs_delays_no_other(tmp_path, receiver):
    with http_server() as hung:
        hung.answering.clear()
        targets = {"hung": hung.target(), "hook": receiver.target()}
        with running(tmp_path, alerts={"targets": targets}, cameras=[camera("hall")]) as served:
            served.send(*(incident(kind, "hall", kind=kind) for kind in ("fire", "fall", "crash")))
            wait_until(lambda: len(receiver.alerts()) == 3, "the deliveries")
            assert len(hung.requests) < 3
            hung.answering.set()


def test_an_alert_is_given_up_only_after_it_was_tried_and_is_forgotten_later(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, give_up_hours=1)
    receiver.status = 500
    served.send(incident("a", "hall"))
    served.work()
    served.send(incident("b", "hall", kind="fire"))
    with served.gateway.database.write() as session:
        incidents.release(session, served.gateway.settings, time.time())
    served.gateway.alerts.tidy(time.time())
    assert served.states() == ["pending", "pending"]
    served.gateway.alerts.tidy(time.time() + 3600)
    assert served.states() == ["failed", "pending"]
    served.gateway.alerts.tidy(time.time() + outbox.KEPT_S)
    assert served.states() == ["pending"]
