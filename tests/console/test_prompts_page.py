import pytest
from playwright.sync_api import expect

from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Settings
from cuewatch_services.search.embedder import NetworkEmbedder
from tests.console.accessibility import PHONE, assert_accessible
from tests.support.platform import CASE, LEFT_HALF, RIGHT_HALF, platform_pictures

pytestmark = pytest.mark.slow


def test_an_operator_tries_a_prompt_and_saves_it_with_left_objects(served, log_in, data, networks):
    served.gateway.indexer.embedder = NetworkEmbedder(Settings().detector, networks)
    served.cameras.pictures["hall"] = to_jpeg(platform_pictures(data)[-1])
    served.client.patch("/v1/cameras/hall", json={"zones": [LEFT_HALF, RIGHT_HALF]}).raise_for_status()
    page = log_in(served, "/#/cameras/hall/prompts", served.key_for("operator")["key"], viewport=PHONE)
    expect(page.get_by_text("No prompts")).to_be_visible()
    page.get_by_role("button", name="Add a prompt").press("Enter")
    page.keyboard.type("a suitcase")
    page.get_by_label("Threshold").fill("0.15")
    for zone, outcome in (("right", "No match now"), ("left", "Matches now")):
        page.get_by_label("Where").select_option(zone)
        # The first answer may wait for OWL-ViT's export.
        with page.expect_response("**/prompt-scores", timeout=240_000) as answer:
            page.get_by_role("button", name="Try on the current picture").click()
        expect(page.get_by_text(outcome)).to_be_visible()
    assert answer.value.json()["sightings"][0]["box"] == pytest.approx(CASE, abs=0.07)
    expect(page.locator(".scored .box.danger")).to_have_count(1)
    assert "watch_for" not in served.client.get("/v1/cameras/hall").json()["own_rules"]

    page.get_by_label("For at least").fill("20")
    page.get_by_label("Only when it newly appears").check()
    page.get_by_label("Report a bag or box").check()
    page.get_by_role("checkbox", name="left", exact=True).check()
    assert_accessible(page)
    page.get_by_role("button", name="Add a prompt").click()
    page.keyboard.type("a <b>dog</b>")
    served.client.patch("/v1/cameras/hall", json={"cues": {"fire": "off"}}).raise_for_status()
    page.keyboard.press("Enter")
    expect(page.locator(".save-bar")).to_contain_text("Someone else changed")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#toast")).to_have_text("Saved.")
    saved = served.client.get("/v1/cameras/hall").json()["own_rules"]
    assert saved["watch_for"] == [
        {"text": "a suitcase", "zone": "left", "min_s": 20, "only_new": True, "threshold": 0.15},
        "a <b>dog</b>",
    ]
    assert saved["cues"]["left_object"]["options"] == {"alone_s": 15, "zones": ["left"]}
    assert saved["cues"]["left_object"]["enabled"] and not saved["cues"]["fire"]["enabled"]
    refusal = served.client.patch("/v1/cameras/hall", json={"zones": [RIGHT_HALF]})
    assert refusal.status_code == 422 and "'a suitcase' names the zone 'left'" in refusal.json()["detail"]


def test_a_trial_is_refused_with_its_reason(served):
    def ask(prompt, client=served.client):
        answer = client.post("/v1/cameras/gate/prompt-scores", json=prompt)
        return answer.status_code, answer.json()["detail"]

    del served.cameras.pictures["gate"]
    operator = served.client_with(served.key_for("operator")["key"])
    assert ask({"text": "a van"}, served.client_with(served.key_for("viewer")["key"]))[0] == 403
    assert ask({"text": "a van"}, operator) == (404, "This camera has no current picture.")
    assert "names the zone 'bay'" in ask({"text": "a van", "zone": "bay"}, operator)[1]
    assert "min_s" in ask({"text": "a van", "min_s": -1}, operator)[1]
    assert 429 in [ask("a van", operator)[0] for _ in range(12)]
