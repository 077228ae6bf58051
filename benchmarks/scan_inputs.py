"""Times `cuewatch scan` on each kind of input, and on its first use.

python -m benchmarks.scan_inputs out/vtest.avi
"""

import os
import tempfile
from pathlib import Path

import cv2
import typer

from benchmarks.fleet.footage import SECONDS, Footage
from benchmarks.scan import decode, measured, repeat
from benchmarks.tenfold.jobs import street
from cuewatch_core.pictures import to_jpeg
from tests.support.video import write_video

STILLS, SHORT_FILES, CLIP_PICTURES = 30, 100, 50


def time_command(name: str, path: Path, *options: str | Path) -> None:
    wall_s, cpu_s, peak_mb = measured("scan", path, "--json", *options)
    floor = f"; decoding alone {decode(path)[1]:.1f} CPU s" if path.suffix == ".mp4" else ""
    print(f"{name}: {wall_s:.1f} s, {cpu_s:.1f} CPU s, {peak_mb:.0f} MB{floor}", flush=True)


def main(sample: Path) -> None:
    pictures, _ = street(sample)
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
        idle = Footage(sample, sample.parent / "bench").path("idle")
        time_command("a 5 s clip", clip)
        time_command("the same with its report", clip, "--out", folder / "out")
        time_command("the same in H.265", write_video(folder / "h265.mp4", few, codec="libx265"))
        time_command("a still", still)
        time_command(f"{STILLS} stills", stills)
        time_command(f"{SHORT_FILES} files of half a second", shorts)
        time_command("an idle hour", repeat(idle, folder / "hour.mp4", 3600 // SECONDS))
        os.environ["CUEWATCH_MODELS__CACHE_DIR"] = str(folder / "models")
        time_command("the clip on first use, with the downloads at hand", clip)


if __name__ == "__main__":
    typer.run(main)
