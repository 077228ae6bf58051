"""`kill -9` at random moments. CUEWATCH_TEST_KILLS says how many times."""

import os
import random
import threading
import time
from collections import Counter
from contextlib import suppress
from datetime import datetime

import httpx
import pytest

from tests.gateway.harness import camera, parse_events
from tests.gateway.process import Serve
from tests.support.video import WHOLE_PICTURE

pytestmark = pytest.mark.slow

KILLS = int(os.environ.get("CUEWATCH_TEST_KILLS", 2))


def told_until_killed(serve, last_id, delay_s, started_s):
    """The incident events of one life, which ends `delay_s` after the first incident that began in it."""
    told, killer = [], threading.Timer(delay_s, serve.process.kill)
    with (
        suppress(httpx.TransportError),
        serve.client.stream("GET", "/v1/events", params={"after": last_id}) as response,
    ):
        for event in parse_events(response):
            assert event.event != "reset"
            assert time.time() < started_s + 300, "no incident opened"
            if event.event == "incident":
                told.append(event)
                if killer.ident is None and datetime.fromisoformat(event.data["started_at"]).timestamp() > started_s:
                    killer.start()
    assert serve.process.wait() == -9
    return told


def assert_kills_lose_nothing(serve, longest_delay_s):
    told, delays = [], random.Random(0)
    for _ in range(KILLS):
        started_s = time.time()
        with serve:
            told += told_until_killed(serve, told[-1].id if told else 0, delays.uniform(0, longest_delay_s), started_s)
    killed_s = time.time()
    with serve:
        stored = serve.items("/v1/incidents", until=datetime.fromtimestamp(killed_s).astimezone().isoformat())
        with serve.client.stream("GET", "/v1/events?after=0&risk=false") as response:
            replay = (event for event in parse_events(response) if event.event == "incident")
            assert [next(replay) for _ in told] == told

    by_id = {item["id"]: item for item in stored}
    assert len(by_id) >= KILLS
    assert all(by_id[event.data["id"]]["revision"] >= event.data["revision"] for event in told)
    assert max(Counter((item["camera_id"], item["started_at"]) for item in stored).values()) == 1
    states = Counter(item["state"] for item in stored)
    assert "open" not in states
    print(f"{KILLS} kills; {len(told)} events heard; incidents stored: {dict(states)}")


def test_kills_during_a_flood_of_incidents(tmp_path, database_url):
    settings = {"gateway": {"database_url": database_url}, "cameras": [camera("yard"), camera("dock")]}
    assert_kills_lose_nothing(Serve(tmp_path, settings, "tests.gateway.flood"), longest_delay_s=1)


def test_kills_during_real_analysis(tmp_path, walkers_video):
    zone = {"name": "all", "rule": "restricted", "polygon": WHOLE_PICTURE}
    settings = {"cameras": [{"id": "yard", "source": str(walkers_video), "zones": [zone]}]}
    assert_kills_lose_nothing(Serve(tmp_path, settings), longest_delay_s=3)
