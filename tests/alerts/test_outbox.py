import random
import time
from contextlib import contextmanager

import pytest
from sqlalchemy.exc import OperationalError

from cuewatch_gateway.alerts import incidents, outbox, service
from cuewatch_gateway.alerts.channels import mail, webhook
from cuewatch_gateway.store.tables import OutboxRow
from tests.alerts.receivers import http_server
from tests.gateway.harness import PATIENCE_S, camera, incident, risk, running
from tests.support.rtsp import wait_until

sqlite_only = pytest.mark.parametrize("database_url", ["sqlite"], indirect=True)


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


def test_an_alert_is_given_up_only_after_it_was_tried_and_is_then_kept(stepped, receiver):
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
    assert served.states() == ["failed", "pending"]


def intrusion(zone):
    return incident(str(zone), "hall", kind="intrusion", zone=str(zone))


def zones_in(titles):
    return [int(title.split()[2]) for title in titles]


@pytest.mark.parametrize("seed", range(2))
def test_whatever_the_outages_each_target_gets_each_alert_once_and_in_order(stepped, receiver, mailbox, clock, seed):
    targets = {"hook": receiver.target(), "guards": {"email": "guard@example.org", "picture": False}}
    served, chance = stepped(smtp=mailbox.smtp, targets=targets), random.Random(seed)
    for zone in range(12):
        if chance.random() < 0.4 or zone == 0:
            mailbox.busy, receiver.status = not mailbox.busy, 200 if mailbox.busy else chance.choice([500, 503])
        served.send(intrusion(zone))
        for _ in range(3):
            served.work()
            clock.now_s += chance.choice([0.5, 3, 40])
    mailbox.busy, receiver.status = False, 200
    served.work(outbox.LONGEST_PAUSE_S)
    assert zones_in(receiver.titles()) == zones_in(mailbox.subjects()) == list(range(12))
    assert max(row.attempts for row in served.outbox()) > 2


@sqlite_only
def test_a_new_alert_does_not_wait_out_the_pause_of_a_target_that_is_back(stepped, receiver, clock):
    served = stepped(targets={"hook": receiver.target()})
    for zone, receiver.status in enumerate([503, 200]):
        served.send(intrusion(zone))
        served.work()
        clock.now_s += 0.1
    assert zones_in(receiver.titles()) == [0, 1]


@pytest.mark.parametrize("status", [400, 500])
def test_alerts_that_are_always_refused_hold_up_no_other(stepped, receiver, clock, status):
    served = stepped(targets={"hook": receiver.target()})
    receiver.accepts, receiver.refusal = lambda _, body: b"in 0 " not in body and b"in 1 " not in body, status
    served.send(*map(intrusion, range(5)))
    for _ in range(8):
        served.work()
        clock.now_s += outbox.LONGEST_PAUSE_S
    assert (zones_in(receiver.titles()), served.states()[:2]) == ([2, 3, 4], ["pending", "pending"])


@sqlite_only
def test_a_receiver_that_always_answers_too_late_is_still_offered_each_alert(stepped, receiver, clock, monkeypatch):
    monkeypatch.setattr(webhook, "DEADLINE_S", 0.05)
    served = stepped(targets={"hook": receiver.target()})
    receiver.answering.clear()
    served.send(intrusion(0), intrusion(1))

    def has_both():
        clock.now_s += outbox.LONGEST_PAUSE_S
        served.work()
        return set(zones_in(receiver.titles())) == {0, 1}

    wait_until(has_both, "the second alert")


def test_an_address_that_was_refused_delays_no_other_and_catches_up_in_order(stepped, mailbox, clock):
    targets = {"guards": {"email": ["a@example.org", "b@example.org"], "picture": False}}
    served, mailbox.unknown = stepped(smtp=mailbox.smtp, targets=targets), {"b@example.org"}
    for zone in range(3):
        served.send(intrusion(zone))
        for _ in range(4):
            served.work()
            clock.now_s += 3
    mailbox.unknown = set()
    for _ in range(20):
        served.work()
        clock.now_s += 3
    assert zones_in(mailbox.subjects()) == [0, 1, 2, 0, 1, 2]
    assert mailbox.recipients == [["a@example.org"]] * 3 + [["b@example.org"]] * 3


def test_a_mail_server_that_is_slow_to_confirm_gets_each_mail_once(stepped, mailbox, clock, monkeypatch):
    monkeypatch.setattr(mail, "SLOW_RECEIPT_S", 0.01)
    served = stepped(smtp=mailbox.smtp, targets={"guards": {"email": "guard@example.org", "picture": False}})
    mailbox.confirming.clear()
    served.send(intrusion(0), intrusion(1))
    deliveries = []

    def both_are_handed_over():
        deliveries.extend(served.gateway.alerts.dispatch(clock.now_s))
        return all(row.aside for row in served.outbox())

    wait_until(both_are_handed_over, "the mails")
    other_replica = stepped(smtp=mailbox.smtp, targets={"guards": {"email": "guard@example.org"}})
    assert other_replica.gateway.alerts.dispatch(clock.now_s + mail.RECEIPT_S) == []
    mailbox.confirming.set()
    for delivery in deliveries:
        delivery.result(PATIENCE_S)
    assert (sorted(zones_in(mailbox.subjects())), served.states()) == ([0, 1], ["sent", "sent"])


@sqlite_only
def test_a_delivery_is_not_repeated_because_the_database_was_away(stepped, receiver, monkeypatch):
    served = stepped(targets={"hook": receiver.target()})
    served.send(intrusion(0))
    receiver.answering.clear()
    [delivery] = served.gateway.alerts.dispatch(time.time())

    @contextmanager
    def away():
        monkeypatch.undo()
        raise OperationalError("", None, OSError())
        yield

    monkeypatch.setattr(served.gateway.database, "write", away)
    receiver.answering.set()
    delivery.result(PATIENCE_S)
    served.work(2 * outbox.LEASE_S)
    assert len(receiver.requests) == 1


@sqlite_only
def test_closing_leaves_a_stalled_delivery_to_the_next_start(stepped, receiver, monkeypatch):
    monkeypatch.setattr(service, "CLOSING_S", 0.01)
    before = stepped(targets={"hook": receiver.target()})
    before.send(intrusion(0))
    receiver.answering.clear()
    [stalled] = before.gateway.alerts.dispatch(time.time())
    before.gateway.alerts.close()
    assert not stalled.done()
    receiver.answering.set()
    after = stepped(targets={"hook": receiver.target()})
    after.work()
    assert after.states() == ["sent"]


def test_a_renamed_target_keeps_its_queue_and_hears_nothing_twice(stepped, receiver):
    route = {"to": "old", "escalate": [{"after_s": 3600, "to": "old"}]}
    before = stepped(targets={"old": receiver.target()}, routes=[route], offline_after_s=0)
    before.send(risk("yard", None, status="offline"))
    before.work()
    receiver.status = 503
    before.send(intrusion(0))
    before.work()
    receiver.status = 200
    route = {"to": "new", "escalate": [{"after_s": 3600, "to": "new"}]}
    after = stepped(targets={"new": receiver.target()}, routes=[route], offline_after_s=0)
    after.gateway.alerts.tidy(time.time())
    after.work(3600)
    assert [alert["type"] for alert in receiver.alerts()] == ["offline", "incident", "escalation"]


def test_a_removed_targets_alerts_are_given_up_and_resume_if_it_returns(stepped, receiver):
    before, receiver.status = stepped(targets={"old": receiver.target("old")}), 503
    before.send(incident("a", "hall", state="closed"))
    before.work()
    receiver.status = 200
    for name, states in (("stranger", ["failed"]), ("old", ["sent"])):
        after = stepped(targets={name: receiver.target(name)})
        after.gateway.alerts.tidy(time.time())
        after.work(60)
        assert after.states() == states
    assert (len(receiver.alerts("old")), receiver.alerts("stranger")) == (1, [])


def test_a_waiting_alert_for_several_kinds_is_delivered(stepped, receiver):
    """Version 0.1 stored such rows."""
    served = stepped(targets={"hook": receiver.target()})
    served.send(incident("a", "hall", dangers=["violence", "weapon"]))
    with served.gateway.database.write() as session:
        row = session.get(OutboxRow, 1)
        row.kinds, row.due_s = ["violence", "weapon"], row.due_s + 30
    served.snooze(3600, kind="violence")
    served.work(60)
    assert receiver.titles() == ["Violence and weapon at hall"]
