"""Who hears of an incident, and when. Delays are hours long, so that a slow machine changes nothing."""

import time
from datetime import UTC, datetime

from cuewatch_gateway.store.tables import SiteRow
from tests.gateway.harness import incident

HOUR = 3600


def at_depot(id, camera="yard", **fields):
    return incident(id, camera, site="depot", **fields)


def test_without_routes_each_target_hears_of_an_incident_once(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, console_url="https://watch.example/")
    noon_in_tokyo = datetime(2026, 6, 1, 3, tzinfo=UTC).timestamp()
    first = at_depot("a", start_s=noon_in_tokyo)
    served.send(first, first, at_depot("a", start_s=noon_in_tokyo, revision=2, state="closed"))
    served.work()
    served.work(HOUR)
    [alert] = receiver.alerts()
    assert (alert["type"], alert["title"], alert["incident"]["id"]) == ("incident", "Violence at Yard, Depot", "a")
    assert "Began Mon 01 Jun 12:00:00 JST" in alert["text"]
    assert alert["url"] == "https://watch.example/#/incidents/a"


def test_routes_filter_by_camera_site_tag_kind_hours_and_arming(stepped, receiver):
    filters = {
        "camera": {"cameras": "gate"},
        "site": {"sites": "depot"},
        "tag": {"tags": ["outdoor", "roof"]},
        "kind": {"kinds": "fire"},
        "both": {"kinds": "fire", "sites": "depot"},
        "night": {"active": "22:00-06:00"},
        "armed": {"only_when_armed": True},
    }
    routes = [{"to": name, **keys} for name, keys in filters.items()]
    served = stepped(targets={name: receiver.target(name) for name in filters}, routes=routes)
    with served.gateway.database.write() as session:
        session.get(SiteRow, "depot").armed = False
    midnight_in_tokyo = datetime(2026, 6, 1, 15, tzinfo=UTC).timestamp()
    served.send(
        at_depot("yard", start_s=midnight_in_tokyo),
        at_depot("gate", "gate", kind="fire", start_s=midnight_in_tokyo + 8 * HOUR),
        incident("hall", "hall", kind="fire", start_s=midnight_in_tokyo),
    )
    served.work()
    assert {name: [alert["incident"]["id"] for alert in receiver.alerts(name)] for name in filters} == {
        "camera": ["gate"],
        "site": ["yard", "gate"],
        "tag": ["yard"],
        "kind": ["gate", "hall"],
        "both": ["gate"],
        "night": ["yard"],
        "armed": ["hall"],
    }


def test_two_routes_make_one_alert(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook"}, {"to": "hook", "kinds": "weapon"}])
    served.send(at_depot("a", kind="weapon"))
    served.work()
    assert receiver.titles() == ["Weapon at Yard, Depot"]


def test_each_zone_and_prompt_has_its_own_title_and_cooldown(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook", "cooldown_s": HOUR}])
    zones = [{"kind": "intrusion", "zone": zone} for zone in ("Lawn", "Door", "Lawn")]
    prompts = [{"kind": "prompt", "prompt": prompt} for prompt in ("a ladder", "a van", "a van")]
    for number, danger in enumerate(zones + prompts):
        served.send(at_depot(str(number), **danger))
        served.work()
        served.acknowledge("0")
    assert receiver.titles() == [
        "Intrusion in Lawn at Yard, Depot",
        "Intrusion in Door at Yard, Depot",
        'Seen "a ladder" at Yard, Depot',
        'Seen "a van" at Yard, Depot',
    ]


def test_the_cooldown_gathers_unacknowledged_repeats_into_one_later_alert(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook", "cooldown_s": HOUR}])
    for message in (*map(at_depot, "abcd"), at_depot("elsewhere", "gate"), at_depot("other", kind="fire")):
        served.send(message)
        served.work()
    served.acknowledge("d")
    served.work(HOUR / 2)
    assert [alert["incident"]["id"] for alert in receiver.alerts()] == ["a", "elsewhere", "other"]
    served.work(HOUR)
    [gathered] = receiver.alerts()[3:]
    assert (gathered["incident"]["id"], gathered["earlier_incidents"]) == ("c", ["b"])
    assert served.states() == ["sent", "merged", "sent", "cancelled", "sent", "sent"]


def test_without_a_cooldown_every_incident_is_sent(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook", "cooldown_s": 0}])
    served.send(*map(at_depot, "abc"))
    served.acknowledge("b")
    served.work()
    assert [alert["incident"]["id"] for alert in receiver.alerts()] == ["a", "b", "c"]


def test_escalation_goes_on_until_someone_acknowledges(stepped, receiver):
    steps = [{"after_s": HOUR, "to": "chief"}, {"after_s": 2 * HOUR, "to": "owner"}]
    targets = {name: receiver.target(name) for name in ("guard", "chief", "owner")}
    served = stepped(targets=targets, routes=[{"to": "guard", "escalate": steps}])
    served.send(at_depot("ignored", state="closed"), at_depot("seen", "gate"))
    served.work()
    served.acknowledge("seen")
    assert (len(receiver.alerts("guard")), receiver.alerts("chief")) == (2, [])
    served.work(HOUR)
    assert receiver.titles("chief") == ["Not acknowledged: Violence at Yard, Depot"]
    served.acknowledge("ignored")
    served.work(2 * HOUR)
    assert receiver.alerts("owner") == []


def test_a_snooze_silences_only_what_it_names(stepped, receiver):
    route = {"to": "hook", "escalate": [{"after_s": HOUR, "to": "hook"}]}
    served = stepped(targets={"hook": receiver.target()}, routes=[route])
    served.snooze(HOUR, camera_id="yard", kind="violence")
    served.send(at_depot("a", state="closed"), at_depot("b", kind="fire"), at_depot("c", "gate"))
    served.work()
    served.snooze(2 * HOUR, kind="fire")
    served.work(HOUR)
    assert receiver.titles() == [
        "Fire at Yard, Depot",
        "Violence at Gate, Depot",
        "Not acknowledged: Violence at Gate, Depot",
    ]


def test_a_danger_that_outlasts_its_snooze_alerts_then_and_escalates_from_there(stepped, receiver):
    route = {"to": "hook", "escalate": [{"after_s": HOUR, "to": "hook"}]}
    served = stepped(targets={"hook": receiver.target()}, routes=[route])
    served.snooze(2 * HOUR, camera_id="yard")
    served.send(at_depot("lasts"), at_depot("ends", kind="fire"), at_depot("seen", kind="fall"))
    served.send(at_depot("ends", kind="fire", revision=2, state="closed"))
    served.acknowledge("seen")
    heard = []
    for hours in (1, 2, 2.5, 3, 9):
        served.work(hours * HOUR + hours)
        heard.append(len(receiver.alerts()))
    assert heard == [0, 1, 1, 2, 2]
    assert receiver.titles() == ["Violence at Yard, Depot", "Not acknowledged: Violence at Yard, Depot"]


def test_a_danger_that_outlasted_its_snooze_while_we_were_down_alerts(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()})
    served.snooze(HOUR, camera_id="yard")
    served.send(at_depot("a"), at_depot("a", revision=2, state="closed", end_s=time.time() + 2 * HOUR))
    served.work(3 * HOUR)
    assert receiver.titles() == ["Violence at Yard, Depot"]


def test_a_danger_that_lasts_into_a_routes_hours_or_arming_alerts_then(stepped, receiver):
    routes = [{"to": "night", "active": "22:00-06:00"}, {"to": "armed", "only_when_armed": True}]
    served = stepped(targets={name: receiver.target(name) for name in ("night", "armed")}, routes=routes)
    nine_in_tokyo = datetime(2026, 6, 1, 12, tzinfo=UTC).timestamp()
    heard = []
    for revision, (hours, armed) in enumerate([(0, False), (1, False), (2, True), (3, True)], 1):
        with served.gateway.database.write() as session:
            session.get(SiteRow, "depot").armed = armed
        served.send(at_depot("a", revision=revision, start_s=nine_in_tokyo, end_s=nine_in_tokyo + hours * HOUR))
        served.work()
        heard.append((len(receiver.alerts("night")), len(receiver.alerts("armed"))))
    assert heard == [(0, 0), (1, 0), (1, 1), (1, 1)]


def test_an_escalation_that_is_being_retried_ends_with_its_acknowledgement_alone(stepped, receiver):
    route = {"to": "guard", "escalate": [{"after_s": HOUR, "to": "chief"}]}
    served = stepped(targets={name: receiver.target(name) for name in ("guard", "chief")}, routes=[route])
    receiver.status = 503
    served.send(at_depot("gathered"), at_depot("seen"))
    served.work(HOUR)
    served.acknowledge("seen")
    receiver.status = 200
    served.work(2 * HOUR)
    assert [alert["incident"]["id"] for alert in receiver.alerts("chief")] == ["gathered"]
