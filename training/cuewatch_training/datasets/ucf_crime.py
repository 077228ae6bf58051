"""UCF-Crime's temporal annotations: a line for each video, with its class and up to two spans of frames."""

from pathlib import Path

from cuewatch_core.errors import InputError
from cuewatch_training.datasets.labels import checked_label

ANNOTATIONS = "Temporal_Anomaly_Annotation*.txt"
# The set's publishers converted every video to this rate.
_FPS = 30
_OUR_LABELS = {"roadaccidents": "crash", "arson": "fire"}

Spans = tuple[tuple[float, float], ...]


def read_annotations(file: Path) -> dict[Path, tuple[str, Spans]]:
    """Each video's label, and the seconds from which and to which it shows that. Videos lie anywhere below the file."""
    videos = {path.name.lower(): path for path in file.parent.rglob("*.*")}
    annotated = {}
    try:
        lines = file.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise InputError(f"{file}: cannot be read as UTF-8 text") from None
    for number, line in enumerate(lines, start=1):
        if not line.strip():
            continue
        try:
            name, label, *frames = line.lower().split()
            pairs = list(zip(map(int, frames[::2]), map(int, frames[1::2]), strict=True))
        except ValueError:
            raise InputError(f"{file}, line {number}: expected a file name, a class and pairs of frames") from None
        if name not in videos:
            raise InputError(f"{file}, line {number}: {line.split()[0]} is nowhere below {file.parent}")
        spans = tuple((first / _FPS, last / _FPS) for first, last in pairs if first >= 0)
        annotated[videos[name]] = checked_label(_OUR_LABELS.get(label, label), f"{file}, line {number}"), spans
    return annotated
