"""Adds to a data folder what else the shipped weights learned from: `more_footage.csv`, and pictures of traffic.

python examples/fetch_footage.py DATA

Most state no terms. They are for training and measuring, not for passing on.
"""

import csv
import sys
import tempfile
import zipfile
from fractions import Fraction
from itertools import islice
from pathlib import Path
from urllib.parse import quote
from urllib.request import urlretrieve

import av
from rich.progress import track

from cuewatch_core.errors import InputError
from cuewatch_core.pictures import fitted_wh
from cuewatch_services.ingest.decoding import Decoder
from cuewatch_services.ingest.opening import open_video

ADDRESS = "https://raw.githubusercontent.com/{repository}/{commit}/{file}"
TRAFFIC = "https://github.com/yuskun/object_detected/archive/aa099629e3c774c7c77fd9404f39f355be164941.zip"
LONGEST_SIDE, FPS = 640, 15


def shrink(source: Path, target: Path, start_s: float, duration_s: float) -> None:
    with open_video(str(source)) as original, av.open(target, "w", format="mp4") as output:
        fps = original.codec.fps
        every = max(1, round(fps / FPS))
        rate = Fraction(fps / every).limit_denominator(1001)
        encoder = output.add_stream("libx264", rate, options={"preset": "veryfast", "crf": "23"})
        width, height = (side & ~1 for side in fitted_wh(original.codec.size_wh, LONGEST_SIDE))
        encoder.codec_context.width, encoder.codec_context.height = width, height
        decoded = (picture.decoded for picture in Decoder(original, 0.0, live=False).pictures())
        frames = islice(decoded, round(start_s * fps), round((start_s + duration_s) * fps), every)
        for frame in frames:
            planes = frame.reformat(width, height, "yuv420p", interpolation="AREA").to_ndarray()
            output.mux(encoder.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        output.mux(encoder.encode())


def fetch_traffic(folder: Path, address: str = TRAFFIC) -> None:
    """A YOLO set of vehicles, for `cuewatch train scene`. The folder gets its name only once it is whole."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        with zipfile.ZipFile(urlretrieve(address, Path(scratch, "archive.zip"))[0]) as archive:
            archive.extractall(scratch, [name for name in archive.namelist() if "/datasets/car/" in name])
        next(Path(scratch).glob("*/datasets/car")).rename(folder)


def fetch_videos(manifest: Path, address: str = ADDRESS) -> int:
    """Those that the manifest does not list yet. Returns how many could not be had."""
    failures = 0
    with Path(__file__).with_name("more_footage.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    with manifest.open(encoding="utf-8-sig", newline="") as file:
        reader = csv.DictReader(file)
        listed, columns = {row["path"] for row in reader}, reader.fieldnames
    for row in track([row for row in rows if row["path"] not in listed], "Fetching"):
        target = manifest.parent / row["path"]
        target.parent.mkdir(exist_ok=True)
        original = target.with_suffix(".original")
        try:
            urlretrieve(address.format_map({key: quote(value) for key, value in row.items()}), original)
            shrink(original, target, float(row["start_s"]), float(row["duration_s"]))
        except (OSError, av.FFmpegError, InputError) as error:
            print(f"{row['path']}: {error}", file=sys.stderr)
            target.unlink(missing_ok=True)
            failures += 1
            continue
        finally:
            original.unlink(missing_ok=True)
        with manifest.open("a", encoding="utf-8", newline="") as file:
            file.write("" if manifest.read_bytes().endswith(b"\n") else "\n")
            csv.DictWriter(file, columns, extrasaction="ignore").writerow(row)
    return failures


def main(data: Path) -> None:
    try:
        failures = fetch_videos(data / "video" / "manifest.csv")
        if not (data / "traffic").exists():
            fetch_traffic(data / "traffic")
    except (OSError, zipfile.BadZipFile) as error:
        sys.exit(f"{data}: {error}")
    # Weights from part of the footage would pass for the shipped ones.
    if failures:
        sys.exit(f"{failures} videos are missing. Run this again, or take those that are gone out of more_footage.csv")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
