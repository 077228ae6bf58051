"""Routes and targets that are well formed, but would not do what they say."""

import pytest
from pydantic import ValidationError
from structlog.testing import capture_logs

from cuewatch.doctor.settings import check_routes, check_settings
from cuewatch_core.settings import Settings
from cuewatch_gateway.alerts.mistakes import Places, route_mistakes
from tests.alerts.conftest import CAMERAS, SITES
from tests.gateway.harness import camera, running


def with_route(**filters):
    alerts = {"targets": {"chat": {"apprise": "json://127.0.0.1"}}, "routes": [{"to": "chat", **filters}]}
    return {"alerts": alerts, "sites": SITES, "cameras": CAMERAS}


@pytest.mark.parametrize(
    ("filters", "mistakes"),
    [
        ({"cameras": "yard", "sites": "depot", "tags": "outdoor", "kinds": "offline"}, []),
        ({"cameras": ["gate", "yrad"]}, ["There is no camera 'yrad'. Did you mean 'yard'?"]),
        ({"sites": "Depot"}, ["There is no site 'Depot'. Did you mean 'depot'?"]),
        ({"tags": "roof"}, ["There is no camera with the tag 'roof'."]),
        ({"sites": "default", "tags": "outdoor"}, ["No camera passes all of its filters."]),
        ({"kinds": ["fire", "person"]}, ["'person' never opens an incident."]),
    ],
)
def test_what_a_route_names_in_vain_is_found(filters, mistakes):
    assert route_mistakes(Settings(**with_route(**filters)), Places()) == [mistakes]


def test_a_route_that_the_file_itself_rules_out_is_refused():
    with pytest.raises(ValidationError, match="none of its `cameras` passes"):
        Settings(**with_route(cameras="hall", sites="depot"))


def test_a_route_may_name_a_camera_that_comes_through_the_api(tmp_path):
    settings = with_route(cameras="roof")
    [finding] = check_routes(Settings(**settings), tmp_path)
    assert (finding.state, finding.detail) == ("FAIL", "alerts.routes.0: There is no camera 'roof'.")
    with capture_logs() as logged, running(tmp_path, **settings) as served:
        assert served.client.get("/v1/alerts/routes").json()["items"][0]["problems"] == ["There is no camera 'roof'."]
        served.client.post("/v1/cameras", json=camera("roof")).raise_for_status()
        assert served.client.get("/v1/alerts/routes").json()["items"][0]["problems"] == []
    assert any("no camera 'roof'" in line["event"] for line in logged if line["log_level"] == "error")
    assert list(check_routes(Settings(**settings), tmp_path)) == []


@pytest.mark.parametrize(
    ("address", "picture", "fails"),
    [
        ("slack://T1/B1/C1", True, True),
        ("slack://T1/B1/C1", None, False),
        ("slack://xoxb-1-2-abc/#guards", True, False),
    ],
)
def test_slack_takes_pictures_from_a_bot_only(address, picture, fails):
    settings = Settings(alerts={"targets": {"chat": {"apprise": address, "picture": picture}}})
    assert any("bot's token" in finding.remedy for finding in check_settings(settings, None)) == fails
