"""Downloads OpenCV's sample `vtest.avi` (PETS 2009, 80 s of pedestrians) to the path given."""

import hashlib
import io
import sys
import tarfile
from pathlib import Path
from urllib.request import urlopen

from rich.progress import wrap_file

SHA256 = "45cddc9490be69345cbdab64ca583be65987e864ca408038e648db99e10516cf"
PUBLISHERS = {
    "OpenCV": "https://raw.githubusercontent.com/opencv/opencv/4.6.0/samples/data/vtest.avi",
    "Debian": "http://deb.debian.org/debian/pool/main/o/opencv/opencv-doc_4.6.0+dfsg-12_all.deb",
}
AR_HEADER_BYTES = 60


def download(publisher: str, url: str) -> bytes:
    with urlopen(url, timeout=30) as response:
        size = int(response.headers.get("Content-Length", 0))
        with wrap_file(response, size, description=f"Sample video from {publisher}") as progress:
            return b"".join(iter(lambda: progress.read(1 << 20), b""))


def video_in(package: bytes) -> bytes:
    """A Debian package is an `ar` archive whose last member holds the files."""
    files = package[package.index(b"data.tar.xz") + AR_HEADER_BYTES :]
    with tarfile.open(fileobj=io.BytesIO(files), mode="r|xz") as archive:
        member = next(member for member in archive if member.name.endswith("/vtest.avi"))
        return archive.extractfile(member).read()


def main(target: Path) -> None:
    failures = []
    for publisher, url in PUBLISHERS.items():
        try:
            content = download(publisher, url)
            video = video_in(content) if url.endswith(".deb") else content
        except (OSError, ValueError, tarfile.TarError) as error:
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
