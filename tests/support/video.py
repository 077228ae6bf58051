from fractions import Fraction
from itertools import islice

import av
import cv2
import numpy as np

WHOLE_PICTURE = [[0, 0], [1, 0], [1, 1], [0, 1]]


def read_pictures(path, count=None):
    with av.open(str(path)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in islice(container.decode(video=0), count)]


def write_video(
    path, pictures, *, fps=10, times_s=None, codec="libx264", pixel_format="yuv420p", key_every=10, rotation=0, **output
):
    """`output` goes to `av.open`, except `metadata` and the `encoder`'s options."""
    metadata = output.pop("metadata", {})
    options = {"preset": "ultrafast"} if codec.startswith("libx26") else {}
    options |= {"x265-params": "log-level=none"} if codec == "libx265" else {}
    options |= output.pop("encoder", {})
    with av.open(str(path), "w", **output) as container:
        container.metadata.update(metadata)
        stream = container.add_stream(codec, rate=fps, options=options)
        time_base = Fraction(1, fps if times_s is None else 1000)
        context = stream.codec_context
        context.pix_fmt, context.gop_size, context.time_base = pixel_format, key_every, time_base
        if rotation:
            stream.set_display_rotation(rotation)
        for index, picture in enumerate(pictures):
            if index == 0:
                context.height, context.width = picture.shape[:2]
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            frame.pts, frame.time_base = index if times_s is None else round(times_s[index] * 1000), time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def scenery(seed=0, size_wh=(320, 240)):
    """A textured picture of nothing."""
    coarse = np.random.default_rng(seed).integers(40, 160, (size_wh[1] // 8, size_wh[0] // 8, 3), np.uint8)
    return cv2.resize(coarse, size_wh, interpolation=cv2.INTER_CUBIC)


def with_noise(picture, seed, sigma=4):
    return (picture + np.random.default_rng(seed).normal(0, sigma, picture.shape)).clip(0, 255).astype(np.uint8)


def with_block(picture, x, y=100, size_wh=(24, 56)):
    """A textured upright block, which stands in for a walker where no detector is involved."""
    width, height = size_wh
    canvas = picture.copy()
    canvas[y : y + height, x : x + width] = 255 - scenery(seed=99, size_wh=(64, 64))[:height, :width] // 2
    return canvas
