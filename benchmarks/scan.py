"""Times `cuewatch scan` as a user runs it: start-up, speed against real time and decoding alone, and memory.

python -m benchmarks.scan out/vtest.avi examples/demo.yaml
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import psutil

REPEATS = 10


def measured(*arguments: str | Path) -> tuple[float, float, float]:
    """Wall seconds, CPU seconds and peak megabytes of one command."""
    started, peak_bytes = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "cuewatch", *map(str, arguments)], stdout=subprocess.DEVNULL)
    # The kernel's own peak would start from that of this process, which may hold a whole video.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        peak_bytes = max(peak_bytes, process.memory_info().rss)
        time.sleep(0.02)
    _, status, usage = ended
    if status:
        sys.exit(f"failed: {arguments}")
    return time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak_bytes / 2**20


def decode(video: Path) -> tuple[float, float]:
    """The video's length, and the CPU seconds that decoding alone takes."""
    started = time.process_time()
    with av.open(video) as container:
        duration_s = max(frame.time for frame in container.decode(video=0))
    return duration_s, time.process_time() - started


def repeat(video: Path, target: Path, times: int = REPEATS) -> Path:
    with av.open(target, "w") as output:
        stream, offset = None, 0
        for _ in range(times):
            with av.open(video) as source:
                stream = stream or output.add_stream_from_template(source.streams.video[0])
                for packet in filter(lambda packet: packet.size, source.demux(video=0)):
                    packet.pts, packet.dts, packet.stream = packet.pts + offset, packet.dts + offset, stream
                    end = packet.dts + packet.duration
                    output.mux(packet)
            offset = end
    return target


def main(video: Path, config: Path) -> None:
    measured("models", "prepare", "--config", config)
    print(f"--help: {min(measured('--help')[0] for _ in range(3)):.2f} s")
    start_s = min(measured("scan", video, "--config", config, "--duration", "0.1")[0] for _ in range(3))
    print(f"a scan of the first picture, from start to exit: {start_s:.2f} s")
    with tempfile.TemporaryDirectory() as folder:
        for path in (video, repeat(video, Path(folder) / f"long{video.suffix}")):
            duration_s, decode_s = decode(path)
            wall_s, cpu_s, peak_mb = measured("scan", path, "--config", config, "--out", folder)
            speed = f"{duration_s / wall_s:.1f}x real time, {1000 * cpu_s / duration_s:.0f} CPU ms a second"
            print(f"{duration_s:.0f} s of video: {speed} ({cpu_s / decode_s:.0f}x decoding alone), {peak_mb:.0f} MB")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
