"""The yardsticks: decoding alone, and YOLO26n on OpenVINO at five pictures a second."""

from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from cuewatch_core.networks.store import MODEL_FILE

_INPUT_WH, _PICTURE_WH = (640, 384), (640, 360)
_EVERY = 5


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
    """Leaner than its own `predict`: one thread, scaling by FFmpeg, and no tracker."""
    import openvino

    request = openvino.compile_model(folder / MODEL_FILE, "CPU", {"INFERENCE_NUM_THREADS": 1}).create_infer_request()
    scaler, canvas = VideoReformatter(), np.zeros((1, *_INPUT_WH[::-1], 3), np.uint8)

    def look(frame: av.VideoFrame) -> None:
        canvas[0, : _PICTURE_WH[1]] = scaler.reformat(frame, *_PICTURE_WH, "rgb24", threads=1).to_ndarray()
        request.infer([canvas])

    return lambda video: decode(video, look)
