"""Downloads OpenCV's sample `vtest.avi` (PETS 2009, 80 s of pedestrians) to the path given."""

import hashlib
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from urllib.request import urlopen

from rich.progress import wrap_file

SHA256 = "45cddc9490be69345cbdab64ca583be65987e864ca408038e648db99e10516cf"
OPENCV = "https://raw.githubusercontent.com/opencv/opencv/4.6.0/samples/data/vtest.avi"


def from_opencv() -> bytes:
    with urlopen(OPENCV, timeout=30) as response:
        size = int(response.headers.get("Content-Length", 0))
        with wrap_file(response, size, description="Sample video") as progress:
            return b"".join(iter(lambda: progress.read(1 << 20), b""))


def from_apt() -> bytes:
    """For a machine that reaches only its package mirror. With lists of its own, apt needs no root."""
    with tempfile.TemporaryDirectory() as scratch:
        run = partial(subprocess.run, cwd=scratch, check=True, capture_output=True)
        (Path(scratch) / "lists/partial").mkdir(parents=True)
        apt = ["apt-get", "-o", f"Dir::State::Lists={scratch}/lists", "-o", f"Dir::Cache={scratch}"]
        run([*apt, "update"])
        run([*apt, "download", "opencv-doc"])
        run(["dpkg-deb", "--extract", *Path(scratch).glob("*.deb"), "files"])
        return b"".join(path.read_bytes() for path in Path(scratch).rglob("vtest.avi"))


def main(target: Path) -> None:
    failures = []
    for publisher, fetch in (("OpenCV", from_opencv), ("apt", from_apt)):
        try:
            video = fetch()
        except (OSError, subprocess.CalledProcessError) as error:
            failures.append(f"{publisher}: {error}")
            continue
        if hashlib.sha256(video).hexdigest() == SHA256:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.with_suffix(".partial").write_bytes(video)
            target.with_suffix(".partial").replace(target)
            return
        failures.append(f"{publisher}: not the expected file")
    sys.exit(f"Cannot download the sample ({'; '.join(failures)}). Try `make demo VIDEO=your-file`.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
