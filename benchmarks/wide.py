"""Times every way in, on small and large inputs: the command, Python, uploads and gRPC.

python -m benchmarks.wide out/vtest.avi
"""

import os
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import cv2
import grpc
import typer
from google.protobuf.message_factory import GetMessageClass

import cuewatch
from benchmarks.fleet.footage import SECONDS, Footage, crowded
from benchmarks.scan import decode, measured, repeat
from benchmarks.tenfold import street
from cuewatch_cluster.grpc_api import descriptor_of, grpc_server
from cuewatch_cluster.local.program import free_port
from cuewatch_core.pictures import to_jpeg
from cuewatch_core.settings import Settings
from cuewatch_services.pipeline.runtime import open_networks
from cuewatch_services.pipeline.wiring import SERVICE_NAMES
from tests.gateway.process import Serve
from tests.support.video import write_video

STILLS, SHORT_FILES, CLIP_PICTURES = 30, 100, 50


def warm_ms(call: Callable[[], object]) -> str:
    call()
    started = time.perf_counter()
    call()
    return f"{1000 * (time.perf_counter() - started):.0f} ms"


def time_command(name: str, path: Path, *options: str | Path) -> None:
    wall_s, cpu_s, peak_mb = measured("scan", path, "--json", *options)
    floor = f"; decoding alone {decode(path)[1]:.1f} CPU s" if path.is_file() else ""
    print(f"| scan, {name} | {wall_s:.1f} s, {cpu_s:.1f} CPU s, {peak_mb:.0f} MB{floor} |", flush=True)


def time_calls(inputs: Sequence[Path]) -> None:
    settings = Settings(cluster={"grpc_port": (port := free_port())})
    for name in SERVICE_NAMES:
        if not (described := descriptor_of(name)):
            continue
        (method,), request = described.methods, GetMessageClass(described.methods[0].input_type)
        with (
            grpc_server(name, settings, open_networks(settings)),
            grpc.insecure_channel(f"127.0.0.1:{port}") as channel,
        ):
            call = channel.unary_unary(f"/{described.full_name}/{method.name}", request.SerializeToString)
            if name == "discriminator":
                timed = warm_ms(partial(call, request(cues=[{"name": "fire", "score": 0.9, "threshold": 0.5}])))
            else:
                timed = ", ".join(warm_ms(partial(call, request(media=one.read_bytes()))) for one in inputs)
        print(f"| gRPC {method.name} | {timed} |", flush=True)


def main(sample: Path) -> None:
    pictures, empty = street(sample)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (stills := folder / "stills").mkdir()
        (shorts := folder / "shorts").mkdir()
        for number in range(STILLS):
            (still := stills / f"{number}.jpg").write_bytes(to_jpeg(pictures[20 * number]))
        for number in range(SHORT_FILES):
            write_video(
                shorts / f"{number}.mp4", [cv2.resize(one, (384, 288)) for one in pictures[number : number + 5]]
            )
        few = pictures[:CLIP_PICTURES]
        clip = write_video(folder / "clip.mp4", few)
        large = write_video(folder / "4k.mp4", (cv2.resize(one, (3840, 2160)) for one in few))
        crowd = write_video(folder / "crowd.mp4", (crowded(pictures, now, empty, 17) for now in range(CLIP_PICTURES)))
        inputs = still, clip, large, crowd
        idle = Footage(sample, sample.parent / "bench").path("idle")
        time_command("a 5 s clip", clip)
        time_command("the same with its report", clip, "--out", folder / "out")
        time_command("the same in H.265", write_video(folder / "h265.mp4", few, codec="libx265"))
        time_command("the same in 4K", large)
        time_command("the same with 100 people", crowd)
        time_command(f"{STILLS} stills", stills)
        time_command(f"{SHORT_FILES} files of half a second", shorts)
        time_command("an idle hour", repeat(idle, folder / "hour.mp4", 3600 // SECONDS))
        print("| Warm calls | A still, the clip, in 4K, with 100 people |")
        print(f"| Python | {', '.join(warm_ms(partial(cuewatch.scan, one)) for one in inputs)} |")
        with Serve(folder, {}) as serve:

            def upload(path: Path) -> None:
                serve.client.post("/v1/analyses", files={"file": path.read_bytes()}).raise_for_status()

            print(f"| Upload | {', '.join(warm_ms(partial(upload, one)) for one in inputs)} |")
        time_calls(inputs)
        os.environ["CUEWATCH_MODELS__CACHE_DIR"] = str(folder / "models")
        time_command("the clip on first use, with the downloads at hand", clip)


if __name__ == "__main__":
    typer.run(main)
