"""Turns off the usage reports that our libraries send by default. It must run before they are imported."""

import os
import sys


def silence_libraries() -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    # transformers would otherwise ask the hub to convert checkpoints in the background.
    os.environ["DISABLE_SAFETENSORS_CONVERSION"] = "1"
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    os.environ["YOLO_OFFLINE"] = "true"
    os.environ["YOLO_AUTOINSTALL"] = "false"
    # OpenVINO has no switch but a file in the user's home. It uses a silent stub when this import fails.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
