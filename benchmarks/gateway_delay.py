"""The time from a real RTSP camera to the event, the email and MQTT's alarm, through `cuewatch serve`.

    CUEWATCH_DATA=DIR python -m benchmarks.gateway_delay

The camera shows an empty street, on which people appear in a restricted zone, again and again. Delays are counted
from the time of the frame that confirmed the incident, and also, by the camera's own clock, from the first frame
with people, which adds the time taken to confirm.
"""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from pathlib import Path

import numpy as np
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import Envelope
from paho.mqtt.client import Client

from cuewatch_cluster.local.program import free_port
from tests.gateway.harness import parse_events
from tests.gateway.process import Serve
from tests.mqtt.broker import Broker
from tests.support.rtsp import RtspServer, wait_until
from tests.support.video import WHOLE_PICTURE, read_pictures, with_noise, write_video

FPS, EMPTY_S, BUSY_S = 10, 16, 4


class Mailbox:
    def __init__(self) -> None:
        self.arrivals_s: list[float] = []

    async def handle_DATA(self, server: object, session: object, envelope: Envelope) -> str:
        self.arrivals_s.append(time.time())
        return "250 OK"


def note_alarms(client: Client) -> list[float]:
    arrivals_s: list[float] = []
    client.message_callback_add("cuewatch/cameras/+/alarm", lambda *_: arrivals_s.append(time.time()))
    return arrivals_s


def first_after(since_s: float, arrivals_s: list[float]) -> float:
    first_s: float = wait_until(lambda: [at_s for at_s in arrivals_s if at_s > since_s], "the alert")[0]
    return first_s


def write_footage(path: Path) -> Path:
    pictures = read_pictures(Path(os.environ["CUEWATCH_DATA"], "tracking/PETS09-S2L1.mp4"), count=400)
    street = np.median(pictures[::16], axis=0)
    empty = [with_noise(street, seed, sigma=2) for seed in range(FPS)] * EMPTY_S
    return write_video(path, empty + pictures[: BUSY_S * FPS], fps=FPS)


def settings_for(source: str, smtp_port: int) -> dict[str, object]:
    zone = {"name": "street", "rule": "restricted", "polygon": WHOLE_PICTURE}
    alerts = {
        "smtp": {"host": "127.0.0.1", "port": smtp_port, "security": "none", "sender": "cuewatch@example.org"},
        "targets": {"guard": {"email": "guard@example.org"}},
        "routes": [{"to": "guard", "kinds": "intrusion", "cooldown_s": 0}],
    }
    return {"cameras": [{"id": "street", "source": source, "zones": [zone]}], "alerts": alerts}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--incidents", type=int, default=20, help=f"each takes {EMPTY_S + BUSY_S} s")
    count, mailbox, rows = parser.parse_args().incidents, Mailbox(), []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        smtp = Controller(mailbox, "127.0.0.1", free_port())
        smtp.start()
        stack.callback(smtp.stop)
        broker = stack.enter_context(Broker(folder))
        alarms_s = note_alarms(stack.enter_context(broker.listener()).client)
        rtsp = stack.enter_context(RtspServer(folder))
        source = stack.enter_context(rtsp.camera("street", write_footage(folder / "street.mp4")))
        camera_started_s = time.time()
        mqtt = broker.settings(ca_file=str(broker.certificate))
        serve = stack.enter_context(Serve(folder, settings_for(source, smtp.port) | {"mqtt": mqtt}))
        for event in parse_events(stack.enter_context(serve.client.stream("GET", "/v1/events?risk=false"))):
            if time.time() > camera_started_s + 2 * (count + 5) * (EMPTY_S + BUSY_S):
                raise SystemExit(f"Only {len(rows)} incidents opened.")
            if event.event == "incident" and event.data["revision"] == 1 and event.data["picture"] == "pending":
                heard_s, confirmed_s = time.time(), datetime.fromisoformat(event.data["started_at"]).timestamp()
                appeared_s = heard_s - (heard_s - camera_started_s - EMPTY_S) % (EMPTY_S + BUSY_S)
                # Frame time runs a little ahead of ours, so the mail can arrive "before" the confirming frame.
                told_s = heard_s, first_after(appeared_s, mailbox.arrivals_s), first_after(appeared_s, alarms_s)
                rows.append([at - since for since in (confirmed_s, appeared_s) for at in told_s])
                if len(rows) == count:
                    break
    print(f"{f'{count} incidents, seconds':36}{'p50':>6}{'p95':>6}{'max':>6}")
    ways = ("event", "email", "MQTT")
    names = [f"{since} to {at}" for since in ("confirming frame", "first frame with people") for at in ways]
    for name, delays_s in zip(names, np.transpose(rows), strict=True):
        print(f"{name:36}" + "".join(f"{value:6.2f}" for value in np.percentile(delays_s, (50, 95, 100))))


if __name__ == "__main__":
    main()
