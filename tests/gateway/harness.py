"""A real gateway on a loopback port, fed with messages instead of by cameras."""

import gc
import json
import threading
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx
import numpy as np

from cuewatch_core.cues import nothing, scored, sighting
from cuewatch_core.errors import InputError
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Settings
from cuewatch_core.v1.cameras_pb2 import CameraStatus
from cuewatch_core.v1.incidents_pb2 import Dismissal, Evidence, EvidenceKind, EvidenceState, Incident, IncidentState
from cuewatch_core.v1.internal_pb2 import Activity
from cuewatch_core.v1.risk_pb2 import Risk
from cuewatch_gateway import worker
from cuewatch_gateway.gateway import Gateway
from cuewatch_gateway.server import Server, listen
from cuewatch_services.second_look.looks import look_of

KEY = "the-first-admin-key"
PATIENCE_S = 60
LINE = "=door, east"
PERSON_XYXY = (0.4, 0.2, 0.55, 0.9)


def camera(id, **keys):
    return {"id": id, "source": f"rtsp://camera.example/{id}", **keys}


def _cues(kind, score):
    person = scored("person", 0.97, sightings=[sighting("person", 0.97, PERSON_XYXY, 1)])
    return [person, scored(kind, score, threshold=0.7), nothing("vehicle")]


def risk(camera_id, value, *, status="online", time_s=None, lasts_s=600, site="default"):
    time_s = time.time() if time_s is None else time_s
    return Risk(
        camera_id=camera_id,
        site=site,
        time_s=time_s,
        risk=value,
        expires_s=time_s + lasts_s,
        status=CameraStatus.Value(f"CAMERA_STATUS_{status.upper()}"),
        cues=[] if value is None else _cues("violence", value / 10),
    )


def counted(time_s, came=0, went=0, inside=0, camera_id="dock", seconds=0.5, label="person"):
    message = risk(camera_id, 1.0, time_s=time_s)
    message.counts.seconds = seconds
    message.counts.lines.add(line=LINE, label=label, in_count=came, out_count=went)
    message.counts.zones.add(zone="queue", label="person", count=inside)
    return message


def incident(id, camera_id, *, kind="violence", state="open", revision=1, start_s=None, site="default", **fields):
    start_s = time.time() if start_s is None else start_s
    usual = {
        "end_s": start_s + 3,
        "peak_s": start_s + 1,
        "peak_risk": 8.1,
        "baseline": 0.4,
        "contributions": {kind: 7.3, "person": 0.4},
        "summary": f"Signs of {kind}, with one person in view.",
        "cues": _cues(kind, 0.93),
        "dangers": [kind],
    }
    state = IncidentState.Value(f"INCIDENT_STATE_{state.upper()}")
    return Incident(
        id=id,
        revision=revision,
        camera_id=camera_id,
        site=site,
        state=state,
        kind=kind,
        start_s=start_s,
        **usual | fields,
    )


def dismissal(id, camera_id, *, kind="violence", state="closed", start_s=None, **fields):
    start_s = time.time() if start_s is None else start_s
    cue = scored(kind, 0.1, threshold=0.7, sightings=[sighting(kind, 0.9, PERSON_XYXY)])
    cue.second_look.unchecked_score, cue.second_look.seen = 0.9, "people dancing"
    usual = {"revision": 1, "site": "default", "end_s": start_s + 3, "reason": "It looks like people dancing."}
    state = f"DISMISSAL_STATE_{state.upper()}"
    return Dismissal(
        id=id, camera_id=camera_id, kind=kind, state=state, start_s=start_s, peak_s=start_s, cue=cue, **usual | fields
    )


def activity(camera_id, colour, time_s=None, kind="", site="default"):
    jpeg = to_jpeg(np.full((8, 8, 3), colour, np.uint8))
    return Activity(camera_id=camera_id, site=site, time_s=time_s or time.time(), kind=kind, jpeg=jpeg)


def evidence(served, incident_id, kind, content, state="ready"):
    """Writes the file too, as ingest does before it reports."""
    key = incident_id + {"picture": ".jpg", "clip": ".mp4", "dismissed_picture": ".dismissed.jpg"}[kind]
    if state != "missing":
        (served.gateway.evidence_dir / key).write_bytes(content)
    return Evidence(
        incident_id=incident_id,
        kind=EvidenceKind.Value(f"EVIDENCE_KIND_{kind.upper()}"),
        state=EvidenceState.Value(f"EVIDENCE_STATE_{state.upper()}"),
        key=key,
    )


def looks(count=1):
    return [look_of(views) for views in np.random.default_rng(0).normal(size=(count, 2, 768))]


def saved_by(example_id, id, camera_id, **fields):
    """A dismissal by the camera's memory."""
    dismissed = dismissal(id, camera_id, looks=looks(), **fields)
    dismissed.cue.second_look.example_id = example_id
    return dismissed


def judge(served, id, verdict, **more):
    return served.client.put(f"/v1/incidents/{id}/review", json={"verdict": verdict, **more}).raise_for_status().json()


def teach(served, id, camera_id, jpeg=None, *, verdict=False, **fields):
    """An incident that can be learned from, with its verdict."""
    picture = evidence(served, id, "picture", jpeg, "ready" if jpeg else "missing")
    served.send(incident(id, camera_id, **{"state": "closed", "looks": looks()} | fields), picture)
    return judge(served, id, verdict)


def parse_events(response):
    """Yields each server-sent event, with its `event`, `id` and decoded `data`."""
    fields = {}
    for line in response.iter_lines():
        if line:
            name, _, value = line.partition(": ")
            fields[name] = value
        else:
            yield SimpleNamespace(event=fields["event"], id=fields.get("id"), data=json.loads(fields["data"]))
            fields = {}


class Cameras:
    """Stands in for the pipeline: it notes what it is told, and connects to nothing."""

    def __init__(self):
        self.watched = {}
        self.pictures = {}
        self.probes = {}
        self.clips_wanted = []
        self.events = []
        self.videos = {}

    def watch(self, camera_id, source, rules, site, analysis_source, memory):
        self.watched[camera_id] = SimpleNamespace(
            source=source, rules=rules, site=site, small=analysis_source, memory=memory
        )

    def cut_clip(self, incident):
        self.clips_wanted.append(incident.id)

    def report(self, event):
        self.events.append(event)

    def remove(self, camera_id):
        self.watched.pop(camera_id, None)

    def picture(self, camera_id, at_s=None):
        return self.pictures.get(camera_id)

    def live(self, camera_id):
        """`videos` maps a camera to a function that gives its batches."""
        yield from self.videos.get(camera_id, tuple)()

    def failure(self, camera_id):
        return None

    def dropped_frames(self):
        return dict.fromkeys(list(self.watched), 0)

    def probe(self, source, rules, site):
        """`probes` maps a source to its JPEG."""
        if source not in self.probes:
            raise InputError("the camera refused the connection")
        return SimpleNamespace(width=640, height=360, codec="h264", jpeg=self.probes[source])

    def ask_device(self, *_):
        raise InputError("address: the connection was refused")

    def discover(self, *_):
        return []

    def scan(self, path):
        raise InputError(f"{path}: not a video or a picture")

    def find_persons(self, rgb):
        return np.array([PERSON_XYXY])


class Colours:
    """Stands in for the networks of search: a picture is its mean colour, and a text is the colour that it names."""

    backbone = "colours"
    _AXES = np.random.default_rng(0).normal(size=(3, 768))

    def embed_picture(self, rgb):
        vector = (rgb.mean(axis=(0, 1)) + 1) @ self._AXES
        return vector / np.linalg.norm(vector)

    def embed_text(self, text):
        return self.embed_picture(np.array([[[255 * (name in text) for name in ("red", "green", "blue")]]])) / 10

    def embed_record(self, record, rgb):
        return [self.embed_picture(rgb)]


class Served:
    def __init__(self, gateway, cameras, port, cleanup):
        self.gateway, self.cameras, self.port, self._cleanup = gateway, cameras, port, cleanup
        self.url, self.key = f"http://127.0.0.1:{port}", KEY
        self.client = self.client_with(KEY)

    def client_with(self, token=None):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        # Plain HTTP: loading certificates would take longer than most tests.
        client = httpx.Client(base_url=self.url, headers=headers, timeout=PATIENCE_S, trust_env=False, verify=False)
        return self._cleanup.enter_context(client)

    def key_for(self, role, sites=None):
        return self.client.post("/v1/keys", json={"name": role, "role": role, "sites": sites}).json()

    def client_for(self, role, sites=None):
        return self.client_with(self.key_for(role, sites)["key"])

    def send(self, *messages):
        for message in messages:
            self.gateway.recorder.submit(message)
        self.gateway.recorder.flush()
        self.gateway.recordings.flush()


def _stop_housekeeping():
    """Tests take these steps themselves, at times of their choosing, and no step is made to run twice at once."""
    for one in worker._running.copy():
        if one.name.endswith("-retention") or one.name in ("evidence-check", "recording-stock"):
            one.close()


@contextmanager
def running(data_dir, embedder=None, housekeeping=False, **settings):
    with ExitStack() as cleanup:
        gateway, cameras = Gateway(Settings(**settings), data_dir), Cameras()
        cleanup.callback(gateway.close)
        gateway.credentials.ensure_admin(KEY)
        gateway.start(cameras, cameras, embedder or Colours())
        if not housekeeping:
            _stop_housekeeping()
        listener = cleanup.enter_context(listen("127.0.0.1", 0))
        server = Server(gateway)
        # Unlike a real server's process, this one lives on.
        cleanup.callback(gc.unfreeze)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        cleanup.callback(thread.join)
        cleanup.callback(setattr, server, "should_exit", True)
        yield Served(gateway, cameras, listener.getsockname()[1], cleanup)
