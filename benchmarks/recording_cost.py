"""The CPU that recording adds for each camera: following, muxing, writing, indexing and retention.

    python -m benchmarks.recording_cost out/vtest.avi [--cameras 80]

Cameras send 720p at 25 pictures a second and 2 Mbit/s, in real time. Nothing is decoded, since analysis costs the same
either way and would drown the difference.
"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import typer

from benchmarks.fleet.footage import FPS, SECONDS, Footage
from cuewatch_core.messages import SAMPLE_FPS, Frame
from cuewatch_core.settings import Rules
from cuewatch_services.ingest.opening import open_video
from cuewatch_services.ingest.packet_buffer import PacketBuffer
from cuewatch_services.ingest.recording import RecordingService
from tests.gateway.harness import camera, running


def cores(video: Path, ids: list[str], record: str) -> tuple[float, int]:
    """Of the whole process, and the bytes that it has recorded."""
    with open_video(str(video)) as opened:
        codec, packets = opened.codec, list(opened.packets)
    cameras, buffers = [camera(id, record=record) for id in ids], {id: PacketBuffer() for id in ids}
    with tempfile.TemporaryDirectory() as folder, running(Path(folder), housekeeping=True, cameras=cameras) as served:
        served.client.get("/readyz")
        start_s, used_s = time.time(), time.process_time()
        with closing(RecordingService(served.gateway.evidence_dir, 0, served.gateway.recorder.submit)) as service:
            for id, buffer in buffers.items():
                service.configure(id, buffer, Rules.model_validate({"record": record}), "default")
            for number, packet in enumerate(packets):
                time.sleep(max(0.0, (time_s := start_s + number / FPS) - time.time()))
                for id, buffer in buffers.items():
                    buffer.record(packet, codec, time_s)
                    if packet.is_keyframe:
                        buffer.date_key_frame(packet.pts, time_s)
                    if number % round(FPS / SAMPLE_FPS) == 0:
                        service.note_frame(Frame(id, time_s, moving=True, closes_step=True))
        served.send()
        used_s = time.process_time() - used_s
        found = [served.client.get(f"/v1/cameras/{id}/recording").json() for id in ids]
    return used_s / SECONDS, sum(one["size_bytes"] for one in found)


def main(sample: Path, cameras: int = 8) -> None:
    video = Footage(sample, sample.parent / "bench").path("busy")
    ids = [f"camera-{number}" for number in range(cameras)]
    (without, _), (recording, size_bytes) = cores(video, ids, "off"), cores(video, ids, "continuous")
    print(f"{cameras} cameras: {without:.1%} of a core without recording, {recording:.1%} with it")
    print(f"Recorded {8 * size_bytes / SECONDS / cameras / 1e6:.2f} Mbit/s of each")
    print(f"Recording adds {(recording - without) / cameras:.2%} of a core for each camera")


if __name__ == "__main__":
    typer.run(main)
