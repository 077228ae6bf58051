"""The yardsticks: decoding alone, and YOLO26n on OpenVINO at five pictures a second, behind a motion gate."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from cuewatch_core.networks.local import compile_options
from cuewatch_core.networks.store import MODEL_FILE
from cuewatch_core.settings import load_settings

_INPUT_WH, _PICTURE_WH = (640, 384), (640, 360)
_EVERY = 5
# Frigate's defaults.
_GATE_HEIGHT, _GATE_GREYS, _GATE_AREA, _GATE_ALPHA = 100, 30, 10, 0.01


class PeerGate:
    """Motion is a blob that differs from the running average of a small picture with stretched contrast."""

    def __init__(self) -> None:
        self._average: np.ndarray | None = None

    def is_open(self, frame: av.VideoFrame) -> bool:
        luma = np.frombuffer(frame.planes[0], np.uint8).reshape(frame.height, -1)[:, : frame.width]
        size_wh = (_GATE_HEIGHT * frame.width // frame.height, _GATE_HEIGHT)
        small = cv2.resize(luma, size_wh, interpolation=cv2.INTER_NEAREST)
        stretched = np.interp(np.arange(256), np.percentile(small, (4, 96)), (0, 255)).astype(np.float32)
        small = cv2.GaussianBlur(cv2.LUT(small, stretched), (3, 3), 1)
        if self._average is None:
            self._average = small
            return True
        changed = cv2.dilate((cv2.absdiff(small, self._average) > _GATE_GREYS).view(np.uint8), np.ones((3, 3)))
        cv2.accumulateWeighted(small, self._average, _GATE_ALPHA)
        blobs, _ = cv2.findContours(changed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        return any(cv2.contourArea(blob) > _GATE_AREA for blob in blobs)


def decode(video: Path, look: Callable[[av.VideoFrame], None] = lambda frame: None) -> None:
    with av.open(video) as container:
        container.streams.video[0].thread_count = 1
        for number, frame in enumerate(container.decode(video=0)):
            if number % _EVERY == 0:
                look(frame)


def export_peer(folder: Path) -> None:
    """From its YAML: weights do not change its cost."""
    import torch

    from cuewatch_training.export.conversion import Normalise, save_network
    from cuewatch_training.ultralytics_extra import import_ultralytics

    folder.mkdir(parents=True, exist_ok=True)
    model = import_ultralytics("The peer").YOLO("yolo26n.yaml").model.fuse().eval()
    model.model[-1].export, model.model[-1].format = True, "openvino"
    save_network(torch.nn.Sequential(Normalise((0,) * 3, (1,) * 3), model), _INPUT_WH, folder)


def peer(folder: Path) -> Callable[[Path], None]:
    """Leaner than its own `predict`: one thread, scaling by FFmpeg, and no tracker. At our precision."""
    import openvino

    options = compile_options(load_settings(None).models) | {"INFERENCE_NUM_THREADS": 1}
    request = openvino.compile_model(folder / MODEL_FILE, "CPU", options).create_infer_request()
    scaler, canvas = VideoReformatter(), np.zeros((1, *_INPUT_WH[::-1], 3), np.uint8)

    def look(gate: PeerGate, frame: av.VideoFrame) -> None:
        if gate.is_open(frame):
            canvas[0, : _PICTURE_WH[1]] = scaler.reformat(frame, *_PICTURE_WH, "rgb24", threads=1).to_ndarray()
            request.infer([canvas])

    return lambda video: decode(video, partial(look, PeerGate()))
