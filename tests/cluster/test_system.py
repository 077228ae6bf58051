"""From a camera to the API, through every service in its own process."""

import io
import json
import re

import av
import pytest

import cuewatch
from cuewatch_core.cluster.topics import CAMERAS, CUES, FRAMES, INCIDENTS, REGIONS, RISK
from cuewatch_core.settings import Settings
from tests.cluster.deployment import SETTINGS, Playlist
from tests.cluster.rendering import CHART
from tests.cluster.support import messages, metrics, records, total, wait_until
from tests.support.rtsp import PASSWORD, USER

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scanned(footage):
    return cuewatch.scan(footage.visit, Settings(**SETTINGS))


@pytest.fixture(scope="module")
def watched(deployment, footage, scanned, rtsp_server):
    """The incidents of a camera with a password, that shows the same visit as was scanned."""
    playlist = Playlist(footage.empty)
    with (
        rtsp_server.camera("locked", playlist) as url,
        deployment.camera("yard", url.replace("//", f"//{USER}:{PASSWORD}@")),
    ):
        assert deployment.risk("yard")["level"] == "low"
        playlist.queued.append(footage.walk)
        wait_until(lambda: deployment.incidents("yard", state="closed"), "the incident to close")
        wait_until(lambda: deployment.incidents("yard")[-1]["clip"] != "pending", "its clip")
        picture = deployment.api.get("/v1/cameras/yard/picture").raise_for_status().content
        exported = {name: metrics(deployment.port(name, "METRICS")) for name in ("ingest", "detector", "gateway")}
        exported["api"] = metrics(deployment.api.base_url.port, headers=deployment.api.headers)
        return {"incidents": deployment.incidents("yard"), "picture": picture, "metrics": exported}


def test_a_camera_gives_the_incidents_that_a_scan_gives(watched, scanned):
    (live,), (expected,) = watched["incidents"], scanned.incidents
    assert (live["kind"], live["state"]) == (expected.kind, "closed")
    assert live["peak_risk"] == pytest.approx(expected.peak_risk, abs=0.5)


def test_evidence_and_the_current_picture_reach_the_api(watched, deployment):
    path = f"/v1/incidents/{watched['incidents'][0]['id']}"
    assert deployment.api.get(f"{path}/picture").content[:2] == watched["picture"][:2] == b"\xff\xd8"
    with av.open(io.BytesIO(deployment.api.get(f"{path}/clip").content)) as clip:
        assert clip.duration / av.time_base > 5


def test_a_review_reaches_the_incident_topic_without_its_note(watched, deployment):
    incident_id = watched["incidents"][0]["id"]
    deployment.api.put(f"/v1/incidents/{incident_id}/review", json={"verdict": False, "note": "Jo"}).raise_for_status()
    (reviewed, *_) = wait_until(
        lambda: [one for one in messages(deployment.kafka, INCIDENTS) if one.HasField("review")], "the review"
    )
    assert (reviewed.id, reviewed.review.HasField("verdict"), reviewed.review.verdict) == (incident_id, True, False)


def test_no_password_or_pixel_is_where_it_should_not_be(watched, deployment):
    assert all(b"w0rd" not in (record.value or b"") for record in records(deployment.kafka, CAMERAS))
    assert all("w0rd" not in program.log.read_text() for program in deployment.started)
    for topic in (CUES, RISK, INCIDENTS):
        assert all(b"JFIF" not in record.value for record in records(deployment.kafka, topic))
    pictures = [{frame.jpeg for frame in messages(deployment.kafka, topic)} for topic in (FRAMES, REGIONS)]
    assert len(pictures[1]) > 1 and pictures[1] <= pictures[0], "the detector passes pictures on as they came"


def test_logs_are_json(watched, deployment):
    for program in deployment.started:
        assert all(json.loads(line)["level"] for line in program.log.read_text().splitlines())


def test_the_dashboard_and_alerts_use_metrics_that_exist(watched, triton):
    families = [family for some in (*watched["metrics"].values(), metrics(triton.metrics_port)) for family in some]
    exported = {family.name + suffix for family in families for suffix in ("", "_total")}
    text = (CHART / "files/dashboard.json").read_text() + (CHART / "files/alerts.yaml").read_text()
    assert set(re.findall(r"\b(?:cuewatch|nv|process)_\w+", text)) <= exported
    assert total(watched["metrics"]["ingest"], "cuewatch_owned_cameras") == 1


def test_an_upload_is_scanned_on_triton(deployment, footage, scanned, triton):
    before = total(metrics(triton.metrics_port), "nv_inference_count_total")
    answer = deployment.api.post("/v1/analyses", files={"file": footage.visit.read_bytes()}).raise_for_status().json()
    assert [incident["kind"] for incident in answer["incidents"]] == [incident.kind for incident in scanned.incidents]
    assert answer["peak_risk"] == pytest.approx(scanned.peak_risk, abs=0.1)
    assert total(metrics(triton.metrics_port), "nv_inference_count_total") > before


def test_the_charts_migration_and_test_pass(deployment):
    deployment.kubelet.run("Job", "migrate")
    deployment.kubelet.run("Pod", "test", GATEWAY_URL=str(deployment.api.base_url))
