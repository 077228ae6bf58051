"""Makes camera-like streams from the sample video: 720p, 25 frames a second, H.264 at 2 Mbit/s, with sensor noise."""

from collections.abc import Iterable, Iterator
from itertools import cycle
from pathlib import Path

import av
import cv2
import numpy as np

SIZE_WH, FPS, SECONDS = (1280, 720), 25, 40
_NOISE_GREYS = 3.0
# The sample shows about six people, so this many of its moments at once make about fifty.
_CROWD_LAYERS = 8
_VISIT_S = (30.7, 36.0)


class Footage:
    def __init__(self, sample: Path, folder: Path) -> None:
        self._sample = sample
        self._folder = folder

    def path(self, scene: str, late: int = 0) -> Path:
        """Made when first asked for, and kept. All happens `late` pictures later, against the same key frames."""
        path = self._folder / (f"{scene}-{late}.mp4" if late else f"{scene}.mp4")
        if not path.exists():
            self._folder.mkdir(parents=True, exist_ok=True)
            key_frames_s = 10 if scene == "idle-rare-keys" else 2
            write_stream(path.with_suffix(".part"), self._pictures(scene, late), key_frames_s).rename(path)
        return path

    def _pictures(self, scene: str, late: int) -> Iterator[np.ndarray]:
        with av.open(self._sample) as container:
            fps = float(container.streams.video[0].average_rate or FPS)
            pictures = [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
        empty = np.median(pictures[::20], axis=0).astype(np.uint8)
        for number in np.roll(range(SECONDS * FPS), late).tolist():
            now = int(number * fps / FPS)
            is_busy = scene == "busy" or (scene == "visits" and _VISIT_S[0] <= number / FPS < _VISIT_S[1])
            picture = pictures[now] if is_busy else crowded(pictures, now, empty) if scene == "crowd" else empty
            picture = cv2.resize(picture, SIZE_WH)
            if scene == "idle-clock":
                text = f"2027-01-01 12:00:{number // FPS:02}"
                cv2.putText(picture, text, (24, 44), cv2.FONT_HERSHEY_SIMPLEX, 1.0, (255, 255, 255), 2)
            yield picture


def crowded(pictures: list[np.ndarray], now: int, empty: np.ndarray, layers: int = _CROWD_LAYERS) -> np.ndarray:
    crowd = empty.copy()
    for layer in range(layers):
        picture = pictures[(now + layer * len(pictures) // layers) % len(pictures)]
        people = (cv2.cvtColor(cv2.absdiff(picture, empty), cv2.COLOR_RGB2GRAY) > 25).astype(np.uint8)
        shift = (240 * layer // layers - 40, 70 * (layer % 4) - 140)
        cv2.copyTo(np.roll(picture, shift, (0, 1)), np.roll(people, shift, (0, 1)), crowd)
    return crowd


def write_stream(path: Path, pictures: Iterable[np.ndarray], key_frames_s: int = 2, fps: int = FPS) -> Path:
    """Sides must be even."""
    random = np.random.default_rng(0)
    with av.open(path, "w", format="mp4") as container:
        rate = {"b": "2M", "maxrate": "2M", "bufsize": "2M"}
        options = {"preset": "veryfast", "bf": "0", "g": str(key_frames_s * fps), "sc_threshold": "0", **rate}
        stream = container.add_stream("libx264", fps, options=options)
        noises = None
        for picture in pictures:
            planes = cv2.cvtColor(picture, cv2.COLOR_RGB2YUV_I420)
            if noises is None:
                stream.height, stream.width = picture.shape[:2]
                noises = cycle((_NOISE_GREYS * random.standard_normal((31, *planes.shape))).round().astype(np.int16))
            noisy = cv2.add(planes, next(noises), dtype=cv2.CV_8U)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "yuv420p")))
        container.mux(stream.encode())
    return path
