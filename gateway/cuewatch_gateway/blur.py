"""Blurs heads. It starts from person boxes, because faces on CCTV are too small for a face detector."""

from bisect import bisect
from collections.abc import Callable
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from cuewatch_core.errors import InputError

FindPersons = Callable[[np.ndarray], np.ndarray]

_DETECT_EVERY_S = 0.25
_NEIGHBOURS = 2
"""Detections used on each side of a frame: they cover the way between them, and a person missed once."""
_MARGIN = 0.15
_KEPT_WH = (3, 3)


def head_boxes(persons_xyxy: np.ndarray, size_wh: tuple[int, int]) -> np.ndarray:
    """Pixel boxes (n, 4). Of someone lying, crouching or close to the camera, the whole box is taken."""
    x1, y1, x2, y2 = (persons_xyxy * np.tile(size_wh, 2)).T
    width, height = x2 - x1, y2 - y1
    depth = np.clip(1.1 * width, 0.3 * height, height)
    margin = _MARGIN * np.minimum(width, depth) + 1
    boxes = np.stack([x1 - margin, y1 - margin, x2 + margin, y1 + depth + margin], axis=1)
    return boxes.clip(0, np.tile(size_wh, 2)).round().astype(int)


def _blur_heads(picture: np.ndarray, persons_xyxy: np.ndarray) -> np.ndarray:
    blurred = picture.copy()
    for x1, y1, x2, y2 in head_boxes(persons_xyxy, (picture.shape[1], picture.shape[0])):
        if x2 > x1 and y2 > y1:
            # Unlike a Gaussian blur, this cannot be undone.
            colours = cv2.resize(picture[y1:y2, x1:x2], _KEPT_WH, interpolation=cv2.INTER_AREA)
            blurred[y1:y2, x1:x2] = cv2.resize(colours, (x2 - x1, y2 - y1), interpolation=cv2.INTER_LINEAR)
    return blurred


def blur_picture(jpeg: bytes, find_persons: FindPersons) -> bytes:
    bgr = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR) if jpeg else None
    if bgr is None:
        raise InputError("The stored picture is damaged.")
    return cv2.imencode(".jpg", _blur_heads(bgr, find_persons(cv2.cvtColor(bgr, cv2.COLOR_BGR2RGB))))[1].tobytes()


def _upright(frame: av.VideoFrame) -> np.ndarray:
    return np.ascontiguousarray(np.rot90(frame.to_ndarray(format="rgb24"), round(frame.rotation / 90)))


def blur_clip(source: Path, target: Path, find_persons: FindPersons) -> None:
    """Write an H.264 MP4 with the source's timing."""
    times_s: list[float] = []
    persons: list[np.ndarray] = []
    try:
        with av.open(source) as clip:
            for frame in clip.decode(video=0):
                time_s = frame.time or 0.0
                if not times_s or time_s >= times_s[-1] + _DETECT_EVERY_S:
                    times_s.append(time_s)
                    persons.append(find_persons(rgb := _upright(frame)))
        if not times_s:
            raise InputError("The stored clip holds no picture.")
        with av.open(source) as clip, av.open(target, "w", "mp4", options={"movflags": "faststart"}) as output:
            original = clip.streams.video[0]
            stream = output.add_stream("libx264", original.guessed_rate, options={"preset": "veryfast"})
            stream.codec_context.height, stream.codec_context.width = (side // 2 * 2 for side in rgb.shape[:2])
            stream.codec_context.time_base = original.time_base or Fraction(1, 90000)
            for frame in clip.decode(original):
                at = bisect(times_s, frame.time or 0.0)
                nearby = np.concatenate(persons[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS])
                blurred = av.VideoFrame.from_ndarray(_blur_heads(_upright(frame), nearby), format="rgb24")
                blurred.pts, blurred.time_base = frame.pts, frame.time_base
                output.mux(stream.encode(blurred))
            output.mux(stream.encode())
    except av.error.InvalidDataError:
        raise InputError("The stored clip is damaged.") from None
