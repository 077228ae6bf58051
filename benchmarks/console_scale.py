"""The operator's screens in Chromium, with 200 cameras and 100,000 incidents.

    python -m benchmarks.console_scale [--postgres] [--plans]

It times each list that the screens ask for, then opens each screen, and then sends a burst of incidents to the inbox.
The browser's figures are its main thread's CPU time, so they depend little on what else the machine does.
"""

import argparse
import random
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, expect, sync_playwright
from sqlalchemy import event, insert, text

from cuewatch_gateway.store.tables import DismissalRow, IncidentRow
from cuewatch_gateway.views import utc
from tests.gateway.databases import empty_database, postgres
from tests.gateway.harness import KEY, Served, camera, dismissal, incident, risk, running

SITES, DAYS, BURST = 10, 300, 1000
LISTS = [
    *("incidents?verdict=none", "incidents?acknowledged=false&limit=500", "incidents?verdict=true"),
    *(
        "incidents?held=true",
        "incidents?camera=c7&verdict=none",
        "incidents?camera=gone",
        "incidents?site=s3&kind=fire",
    ),
    *("incidents?camera=c7&kind=fire&verdict=false", "incidents?verdict=none&since={month}&until={week}"),
    *("incidents/former-cameras", "dismissed", "dismissed?site=s3&kind=fire", "dismissed?camera=c7&until={week}"),
    "cameras?limit=500",
]
SCREENS = {
    "incidents": ".pane article",
    "incidents?view=all&camera=gone&hours=720": ".queue .incident:has-text('gone')",
    "dismissed": ".dismissed article",
    "search": ".empty",
    "cameras/c7": "a.incident",
    "cameras/c7/timeline": ".axis span",
    "cameras/c7/memory": ".empty",
    "alerts": "h2",
    "": ".tile",
}


def fill(served: Served, cameras: int, incidents: int) -> None:
    """Most incidents have been dealt with, so the lists of what is left have the furthest to look."""
    batch = {
        "sites": [{"id": f"s{n}", "timezone": ("Europe/Paris", "Asia/Tokyo")[n % 2]} for n in range(SITES)],
        "cameras": [camera(f"c{n}", name=f"Camera {n}", site=f"s{n % SITES}") for n in range(cameras)],
    }
    served.client.put("/v1/cameras", json=batch).raise_for_status()
    now_s, chance = time.time(), random.Random(0)

    def row(n: int, count: int, message: bytes) -> dict[str, Any]:
        number, start_s = chance.randrange(cameras + 1), now_s - (count - n) * DAYS * 86400 / count
        return {
            "id": f"{chance.getrandbits(128):032x}",
            "revision": 1,
            "camera_id": f"c{number}" if number < cameras else "gone",
            "site": f"s{number % SITES}",
            "kind": "fire" if chance.random() < 0.001 else chance.choice(["intrusion", "violence", "fall"]),
            "start_s": start_s,
            "end_s": now_s,
            "heard_s": start_s,
            "message": message,
        }

    def review() -> dict[str, Any]:
        verdict = chance.choices([None, True, False], [0.01, 0.1, 0.89])[0]
        acknowledged_s = None if verdict is None and chance.random() < 0.8 else now_s
        held_until_s = now_s + chance.uniform(-270, 30) * 86400 if verdict else None
        return {"verdict": verdict, "acknowledged_s": acknowledged_s, "held_until_s": held_until_s}

    usual = {"state": "closed", "peak_risk": 8.1, "summary": "Signs of violence."}
    opened, dismissed = incident("", "").SerializeToString(), dismissal("d", "c0").SerializeToString()
    with served.gateway.database.engine.begin() as connection:
        connection.execute(
            insert(IncidentRow), [row(n, incidents, opened) | usual | review() for n in range(incidents)]
        )
        connection.execute(insert(DismissalRow), [row(n, cameras * 100, dismissed) for n in range(cameras * 100)])
        # Postgres does this by itself within a minute.
        if connection.dialect.name == "postgresql":
            connection.execute(text("ANALYZE"))
    served.send(*(risk(f"c{n}", n % 10, site=f"s{n % SITES}") for n in range(cameras)))


def time_lists(served: Served, with_plans: bool) -> None:
    ago = {name: f"{utc(time.time() - days * 86400):%Y-%m-%dT%H:%M:%SZ}" for name, days in (("week", 7), ("month", 30))}
    engine, asked = served.gateway.database.engine, []
    event.listen(engine, "before_cursor_execute", lambda *call: asked.append(call[2:4]))
    explain = "EXPLAIN QUERY PLAN" if engine.dialect.name == "sqlite" else "EXPLAIN"
    print(f"{'GET /v1/':56}median ms")
    for path in LISTS:
        asked.clear()
        answers = [served.client.get(f"/v1/{path.format(**ago)}").raise_for_status() for _ in range(5)]
        print(f"{path:56}{statistics.median(one.elapsed.total_seconds() for one in answers) * 1000:9.0f}")
        queries = [one for one in asked if f"FROM {path[:7]}" in one[0] and "ORDER BY" in one[0]]
        if with_plans and queries:
            with engine.connect() as connection:
                plan = connection.exec_driver_sql(f"{explain} {queries[0][0]}", queries[0][1])
                print(*(f"    {line[-1]}" for line in plan), sep="\n")
    started_s = time.perf_counter()
    table = served.client.get("/v1/exports/incidents.csv").raise_for_status().content
    print(f"The CSV of everything: {len(table) / 1e6:.0f} MB in {time.perf_counter() - started_s:.1f} s")


def time_screens(served: Served, page: Page, cameras: int) -> None:
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def busy_s() -> float:
        return next(
            one["value"] for one in tools.send("Performance.getMetrics")["metrics"] if one["name"] == "TaskDuration"
        )

    def report(name: str, action: Callable[[], object]) -> None:
        before_s = busy_s()
        action()
        print(f"{name:56}{(busy_s() - before_s) * 1000:9.0f}{page.locator('*').count():10}")

    def show(path: str) -> None:
        page.goto(f"/#/{path}")
        page.locator(f"main {SCREENS[path]}").first.wait_for()

    def burst() -> None:
        for start in range(0, BURST, 50):
            served.send(*(incident(f"new{n}", f"c{n % cameras}") for n in range(start, start + 50)))
            page.wait_for_timeout(100)
        expect(page.locator(".queue .incident").first).to_have_attribute("href", f"#/incidents/new{BURST - 1}")

    def step_through() -> None:
        page.locator(".queue .incident").first.click()
        page.keyboard.type("j" * 20)

    page.goto("/#/alerts")
    page.get_by_label("Access key").fill(KEY)
    page.get_by_role("button", name="Log in").click()
    expect(page.locator("#live")).to_have_text("Live")
    print(f"\n{'Screen':56}{'CPU ms':>9}{'elements':>10}")
    for path in SCREENS:
        report(f"#/{path}", lambda path=path: show(path))
    show("incidents")
    report("The inbox, idle for 5 s", lambda: page.wait_for_timeout(5000))
    report(f"The inbox, {BURST:,} new incidents", burst)
    report("The inbox, then 20 steps", step_through)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cameras", type=int, default=200)
    parser.add_argument("--incidents", type=int, default=100_000)
    parser.add_argument("--postgres", action="store_true", help="instead of SQLite")
    parser.add_argument("--plans", action="store_true", help="print each list's query plan")
    options = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        url = stack.enter_context(empty_database(stack.enter_context(postgres()))) if options.postgres else None
        served = stack.enter_context(running(folder, housekeeping=True, gateway={"database_url": url}))
        fill(served, options.cameras, options.incidents)
        time_lists(served, options.plans)
        browser = stack.enter_context(sync_playwright()).chromium.launch(executable_path=shutil.which("chromium"))
        expect.set_options(timeout=60_000)
        time_screens(served, browser.new_page(base_url=served.url), options.cameras)


if __name__ == "__main__":
    main()
