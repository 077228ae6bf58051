"""Who hears of an incident, and when. Delays are hours long, so that a slow machine changes nothing."""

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


def test_two_routes_and_two_dangers_make_one_alert(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook"}, {"to": "hook", "kinds": "weapon"}])
    served.send(at_depot("a", dangers=["violence", "weapon"]))
    served.work()
    assert receiver.titles() == ["Violence and weapon at Yard, Depot"]


def test_a_further_danger_alerts_again_within_the_cooldown(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, routes=[{"to": "hook", "cooldown_s": HOUR}])
    served.send(at_depot("a"))
    served.work()
    served.acknowledge("a")
    served.send(at_depot("a", revision=2, dangers=["violence", "weapon"]))
    served.work()
    assert receiver.titles() == ["Violence at Yard, Depot", "Weapon at Yard, Depot"]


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
    served.send(at_depot("a"), at_depot("b", kind="fire"), at_depot("c", "gate"))
    served.work()
    served.snooze(2 * HOUR, kind="fire")
    served.work(HOUR)
    assert receiver.titles() == [
        "Fire at Yard, Depot",
        "Violence at Gate, Depot",
        "Not acknowledged: Violence at Gate, Depot",
    ]
