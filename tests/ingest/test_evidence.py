import threading

import pytest

from cuewatch_core.cues import scored
from cuewatch_core.messages import Frame
from cuewatch_core.playable import PlayableFrames
from cuewatch_core.settings.analysis import IngestSettings
from cuewatch_core.v1 import incidents_pb2 as pb
from cuewatch_services.ingest import clip_queue
from cuewatch_services.ingest.evidence import EvidenceService
from cuewatch_services.ingest.media_file import open_media_file
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from tests.support.video import read_pictures, scenery, with_block, write_video

FPS = 2


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    scene = scenery()
    pictures = (with_block(scene, 10 * (index % 25)) for index in range(150 * FPS))
    return write_video(tmp_path_factory.mktemp("evidence") / "long.mp4", pictures, fps=FPS, key_every=10 * FPS)


def evidence_of(video, folder, start_s, end_s):
    service, buffer, found = EvidenceService(folder), PacketBuffer(), []
    service.attach("camera", buffer)
    incident = pb.Incident(id="one", camera_id="camera", start_s=start_s, peak_s=start_s, end_s=end_s)
    states = {start_s: pb.INCIDENT_STATE_OPEN, min(end_s + 5, 150): pb.INCIDENT_STATE_CLOSED}
    with open_media_file(str(video)) as recording:
        for frame in recording.frames("camera", IngestSettings(), buffer=buffer):
            found += service.handle(frame)
            if frame.time_s in states:
                incident.state = states[frame.time_s]
                found += service.handle(incident)
    assert buffer.between(0, 150)[0].start_s >= 70, "the buffer keeps a minute and one key frame interval"
    return {evidence.kind: evidence for evidence in [*found, *service.flush()]}


@pytest.mark.parametrize(
    ("start_s", "end_s", "clip_s", "state"),
    [
        (88, 92, 14, pb.EVIDENCE_STATE_READY),
        (1, 3, 8, pb.EVIDENCE_STATE_READY),
        (146, 150, 9, pb.EVIDENCE_STATE_READY),
        (20, 120, 50, pb.EVIDENCE_STATE_PARTIAL),
    ],
)
def test_a_clip_runs_from_five_seconds_before_to_five_after(video, tmp_path, start_s, end_s, clip_s, state):
    tmp_path.rmdir()
    found = evidence_of(video, tmp_path, start_s, end_s)
    clip = found[pb.EVIDENCE_KIND_CLIP]
    assert clip.state == state
    assert len(read_pictures(tmp_path / clip.key)) == pytest.approx(clip_s * FPS, abs=1)
    assert read_pictures(tmp_path / found[pb.EVIDENCE_KIND_PICTURE].key)


def test_evidence_that_cannot_be_written_is_reported_missing(video, tmp_path):
    (tmp_path / "file").touch()
    found = evidence_of(video, tmp_path / "file", 10, 12)
    assert [evidence.state for evidence in found.values()] == [pb.EVIDENCE_STATE_MISSING] * 2


def test_the_picture_is_replaced_when_the_danger_is_clearer_and_not_when_context_raises_the_peak(tmp_path):
    service, pictured = EvidenceService(tmp_path), []
    service.attach("camera", PacketBuffer())
    for time_s, score in enumerate([0.8, 0.8, 0.9, 0.9, 0.85]):
        list(service.handle(Frame("camera", time_s, scenery(time_s), closes_step=True)))
        incident = pb.Incident(id="one", camera_id="camera", kind="fire", state=pb.INCIDENT_STATE_OPEN, peak_s=time_s)
        incident.cues.append(scored("fire", score, threshold=0.5))
        pictured += [time_s for _ in service.handle(incident)]
    assert pictured == [0, 2]


def test_the_clips_of_many_incidents_at_once_encode_each_picture_once(tmp_path, monkeypatch):
    encoded, playable = [], PlayableFrames.of
    monkeypatch.setattr(PlayableFrames, "of", lambda *given: encoded.append(1) or playable(*given))
    pictures = (with_block(scenery(), 3 * index) for index in range(40 * FPS))
    video = write_video(tmp_path / "camera.avi", pictures, fps=FPS, codec="mpeg4")
    service, buffer, found = EvidenceService(tmp_path), PacketBuffer(), []
    service.attach("camera", buffer)
    spans_s = {f"zone-{n}": (6 + n, 30 - n) if n % 2 else (6 + n, 18 + n) for n in range(10)}
    with open_media_file(str(video)) as recording:
        for frame in recording.frames("camera", IngestSettings(), buffer=buffer):
            found += service.handle(frame)
            for id, (start_s, end_s) in spans_s.items():
                if state := {start_s: pb.INCIDENT_STATE_OPEN, end_s: pb.INCIDENT_STATE_CLOSED}.get(frame.time_s):
                    incident = pb.Incident(id=id, camera_id="camera", start_s=start_s, end_s=end_s, state=state)
                    found += service.handle(incident)
    clips = [one for one in [*found, *service.flush()] if one.kind == pb.EVIDENCE_KIND_CLIP]
    lengths = {clip.incident_id: len(read_pictures(tmp_path / clip.key)) for clip in clips}
    assert lengths == {id: (end_s - start_s + 10) * FPS + 1 for id, (start_s, end_s) in spans_s.items()}
    assert len(encoded) == (34 - 1) * FPS + 1


@pytest.mark.parametrize("is_live", [True, False])
def test_when_too_much_video_waits_a_camera_thins_its_clips_and_says_so_but_a_file_waits(
    tmp_path, monkeypatch, is_live
):
    may_encode, playable = threading.Event(), PlayableFrames.of
    monkeypatch.setattr(PlayableFrames, "of", lambda *given: may_encode.wait() and playable(*given))
    pictures = (with_block(scenery(), index) for index in range(100 * FPS))
    video = write_video(tmp_path / "camera.avi", pictures, fps=FPS, codec="mpeg4", key_every=2 * FPS)
    # Each clip holds about a sixth of the video, so that two may wait and three may not.
    monkeypatch.setattr(clip_queue, "_MOST_WAITING_BYTES", 0.4 * video.stat().st_size)
    service, buffer, found = EvidenceService(tmp_path, is_live=is_live), PacketBuffer(), []
    service.attach("camera", buffer)
    if not is_live:
        threading.Timer(1, may_encode.set).start()
    with open_media_file(str(video)) as recording:
        for frame in recording.frames("camera", IngestSettings(), buffer=buffer):
            found += service.handle(frame)
            if frame.time_s in range(11, 100, 16):
                span_s = {"start_s": frame.time_s - 4, "end_s": frame.time_s}
                over = pb.Incident(
                    id=f"{frame.time_s:.0f}", camera_id="camera", state=pb.INCIDENT_STATE_CLOSED, **span_s
                )
                found += service.handle(over)
    has_waited = may_encode.is_set()
    may_encode.set()
    clips = [one for one in [*found, *service.flush()] if one.kind == pb.EVIDENCE_KIND_CLIP]
    made = [(clip.state, len(read_pictures(tmp_path / clip.key))) for clip in clips]
    whole, thin = (pb.EVIDENCE_STATE_READY, 14 * FPS + 1), (pb.EVIDENCE_STATE_PARTIAL, 8)
    assert (has_waited, made) == ((False, [whole, thin, thin, whole, whole, whole]) if is_live else (True, [whole] * 6))
