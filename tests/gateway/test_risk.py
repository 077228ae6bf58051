import math
import time

from cuewatch_gateway.views import utc
from cuewatch_gateway.watchdog import SILENT_S, Watchdog
from tests.gateway.harness import camera, incident, risk


def shown(served, camera_id):
    view = served.client.get(f"/v1/cameras/{camera_id}/risk").json()
    return view["status"], view["risk"], view["level"]


def test_risk_is_unknown_unless_the_camera_is_seen_and_the_news_is_fresh(served):
    assert shown(served, "yard") == ("connecting", None, "unknown")
    for message, expected in [
        (risk("yard", 0.0), ("online", 0.0, "low")),
        (risk("yard", 7.5, status="degraded"), ("degraded", 7.5, "high")),
        (risk("yard", 1.0, status="frozen"), ("frozen", None, "unknown")),
        (risk("yard", None, status="offline"), ("offline", None, "unknown")),
        (risk("yard", 1.0, lasts_s=-1), ("degraded", None, "unknown")),
        (risk("yard", math.nan), ("online", None, "unknown")),
    ]:
        served.send(message, risk("not-ours", 9.0))
        assert shown(served, "yard") == expected


def test_risk_comes_with_its_cues_and_trend(served):
    now_s = time.time()
    for offset_s, value, trend in [(0, 1.0, "steady"), (1, 6.0, "rising"), (200, 6.0, "steady"), (201, 2.0, "falling")]:
        served.send(risk("yard", value, time_s=now_s + offset_s))
        view = served.client.get("/v1/cameras/yard/risk").json()
        assert view["trend"] == trend
    assert view["cues"][0]["sightings"][0]["box"] == [0.4, 0.2, 0.55, 0.9]


def test_cameras_are_paged_worst_first_with_unknown_above_calm(served):
    served.client.put("/v1/cameras", json={"cameras": [camera(id) for id in "abc"]})
    served.send(risk("a", 3.9), risk("b", 4.0), risk("c", 3.9), risk("yard", 9.0))
    order, cursor = [], ""
    while cursor is not None:
        page = served.client.get("/v1/cameras", params={"order": "risk", "limit": 2, "cursor": cursor}).json()
        order, cursor = order + [item["id"] for item in page["items"]], page["next_cursor"]
    assert order == ["yard", "b", "dock", "a", "c"]
    assert [item["id"] for item in served.client.get("/v1/cameras?status=connecting").json()["items"]] == ["dock"]


def test_a_site_is_not_calm_while_a_camera_is_unknown(served):
    def north():
        site = served.client.get("/v1/sites/north").json()
        return site["risk"], site["level"], site["unknown_cameras"], site["open_incidents"]

    served.client.post("/v1/cameras", json=camera("gate", site="north"))
    served.send(risk("dock", 1.0))
    assert north() == (None, "unknown", 1, 0)
    served.send(risk("dock", 8.0), incident("i", "dock", site="north"))
    assert north() == (8.0, "high", 1, 1)
    served.send(risk("dock", 1.0), risk("gate", 2.0))
    assert north() == (2.0, "low", 0, 1)


def test_history_keeps_peaks_and_thins_with_age(served):
    start_s = time.time() // 900 * 900 - 900

    def history(age_s):
        page = served.client.get("/v1/cameras/yard/history", params={"since": utc(start_s - age_s).isoformat()}).json()
        return page["step_s"], [point["risk"] for point in page["items"]]

    for offset_s, value in [(0, 1.0), (1, 8.0), (2, 2.0), (6, 3.0), (12, None), (70, 4.0)]:
        served.send(risk("yard", value, time_s=start_s + offset_s))
    assert history(0) == (5, [8.0, 3.0, 4.0])
    assert history(3 * 3600) == (60, [8.0, 4.0])
    assert history(3 * 86400) == (900, [8.0])
    served.gateway.retention.sweep_records(start_s + 3 * 3600)
    assert (history(0), history(3 * 3600)) == ((5, []), (60, [8.0, 4.0]))
    served.gateway.retention.sweep_records(start_s + 31 * 86400)
    assert history(3 * 86400) == (900, [])


def test_a_silent_camera_goes_offline_but_not_because_we_were_down(served):
    served.send(risk("yard", 1.0))
    watchdog, later_s = Watchdog(served.gateway.database), time.time() + 3600
    watchdog.check(later_s)
    assert shown(served, "yard")[0] == "online"
    watchdog.check(later_s + SILENT_S + 1)
    assert shown(served, "yard") == shown(served, "dock") == ("offline", None, "unknown")
    served.send(risk("yard", 1.0))
    assert shown(served, "yard") == ("online", 1.0, "low")


def test_metrics_leave_out_an_unknown_risk(served):
    served.send(risk("yard", 2.5))
    metrics = served.client.get("/metrics").text
    assert 'cuewatch_camera_risk{camera="yard",site="default"} 2.5' in metrics
    assert 'cuewatch_camera_risk{camera="dock"' not in metrics


def test_faults_are_shown_with_their_reasons(served):
    message = risk("yard", None, status="degraded")
    message.faults.extend(["overloaded", "from_the_future"])
    served.send(message)
    view = served.client.get("/v1/cameras/yard/risk").json()
    assert (view["level"], view["faults"]) == ("unknown", ["from_the_future", "overloaded"])
    assert "pictures are being dropped" in view["fault_reasons"][1]
    assert (
        'cuewatch_camera_fault{camera="yard",fault="overloaded",site="default"}' in served.client.get("/metrics").text
    )
    assert served.client.get("/v1/cameras/yard/history").json()["items"] == []
    served.send(risk("yard", 1.0))
    assert served.client.get("/v1/cameras/yard/risk").json()["faults"] == []


def test_history_has_an_incidents_peak_as_soon_as_the_incident_is_stored(served):
    start_s = time.time() // 5 * 5 - 10
    served.send(risk("yard", 0.4, time_s=start_s))
    served.send(incident("i", "yard", start_s=start_s, peak_risk=9.9))
    assert [point["risk"] for point in served.client.get("/v1/cameras/yard/history").json()["items"]] == [9.9]
