"""Gives decoded pictures the form in which any browser plays them: upright, 4:2:0 and not too large."""

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from cuewatch_core.pictures import fitted_wh

LONGEST_SIDE = 1280


class PlayableFrames:
    """All get the size of the first, since an encoder takes only one."""

    def __init__(self) -> None:
        self.size_wh = 0, 0
        self._reformatter = VideoReformatter()

    def of(self, frame: av.VideoFrame, quarter_turns: int) -> av.VideoFrame:
        order = -1 if quarter_turns % 2 else 1
        if not any(self.size_wh):
            # 4:2:0 needs even sides.
            width, height = (
                max(2, side & ~1) for side in fitted_wh((frame.width, frame.height), LONGEST_SIDE)[::order]
            )
            self.size_wh = width, height
        width, height = self.size_wh[::order]
        scaled = self._reformatter.reformat(frame, width, height, "yuv420p", dst_color_range="MPEG", threads=1)
        if not quarter_turns:
            return scaled
        planes = scaled.to_ndarray()
        luma, chroma = planes[:height], planes[height:].reshape(2, height // 2, width // 2)
        turned = np.concatenate([np.rot90(plane, quarter_turns).ravel() for plane in (luma, *chroma)])
        upright = av.VideoFrame.from_ndarray(np.asarray(turned, np.uint8).reshape(-1, self.size_wh[0]), "yuv420p")
        upright.colorspace = scaled.colorspace
        return upright
