import random

from tests.gateway.harness import risk

GRACE = 3600


def turn(served, status, *cameras):
    served.send(*(risk(camera, 1.0 if status == "online" else None, status=status) for camera in cameras))


def test_a_lost_camera_is_reported_once_and_so_is_its_return(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, offline_after_s=GRACE)
    turn(served, "covered", "yard")
    served.work(GRACE)
    turn(served, "offline", "yard")
    served.work(GRACE)
    turn(served, "online", "yard")
    served.work(GRACE)
    served.work(GRACE)
    assert receiver.titles() == ["Camera Yard at Depot is covered", "Camera Yard at Depot is back online"]


def test_a_hiccup_is_not_reported(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, offline_after_s=GRACE)
    turn(served, "offline", "yard")
    served.work(GRACE / 2)
    turn(served, "online", "yard")
    served.work(2 * GRACE)
    assert receiver.alerts() == []


def test_a_whole_site_alerts_once(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, offline_after_s=GRACE)
    for camera in ("yard", "gate", "dock", "hall"):
        turn(served, "offline", camera)
        served.work()
    served.work(GRACE)
    served.work(2 * GRACE)
    assert sorted(receiver.titles()) == ["All 3 cameras at Depot are offline", "Camera hall is offline"]
    turn(served, "online", "yard", "gate")
    served.work(GRACE)
    assert receiver.titles()[2:] == ["2 cameras at Depot are back online"]


def test_an_outage_that_outlasts_its_snooze_is_reported_to_its_routes(stepped, receiver):
    routes = [{"to": "hook", "kinds": "offline"}, {"to": "fire", "kinds": "fire"}]
    served = stepped(targets={name: receiver.target(name) for name in ("hook", "fire")}, routes=routes)
    served.snooze(GRACE, camera_id="yard")
    turn(served, "offline", "yard")
    served.work(GRACE / 2)
    assert receiver.alerts() == []
    served.work(GRACE)
    assert (len(receiver.alerts()), receiver.alerts("fire")) == (1, [])


def test_whatever_cameras_and_the_receiver_do_the_last_word_is_true(stepped, receiver):
    served = stepped(targets={"hook": receiver.target()}, offline_after_s=GRACE)
    chance, statuses = random.Random(5), {}
    for _ in range(30):
        camera = chance.choice(["yard", "gate", "hall"])
        statuses[camera] = chance.choice(["online", "online", "offline", "frozen"])
        turn(served, statuses[camera], camera)
        receiver.status = chance.choice([200, 503])
        served.work(chance.choice([0, GRACE]))
    receiver.status = 200
    served.work(2 * GRACE)
    for camera, status in statuses.items():
        told = [alert["type"] for alert in receiver.alerts() if camera in alert["cameras"]]
        assert told == ["offline", "online"] * (len(told) // 2) + ["offline"] * (status != "online")
    assert len(receiver.alerts()) > 6
