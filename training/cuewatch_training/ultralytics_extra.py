"""Imports Ultralytics so that it opens no connection and leaves nothing in the user's home."""

import atexit
import os
import shutil
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from cuewatch_core.errors import ModelError

_FONTS = ("Arial.ttf", "Arial.Unicode.ttf")
_LOGGERS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")


def import_ultralytics(purpose: str) -> Any:
    """`purpose` begins the message that says the extra is missing."""
    if "ultralytics" in sys.modules:
        return sys.modules["ultralytics"]
    if find_spec("ultralytics") is None:
        raise ModelError(f"{purpose} needs Cuewatch's `ultralytics` extra, which is AGPL")
    config_dir = tempfile.mkdtemp(prefix="cuewatch-ultralytics-")
    atexit.register(shutil.rmtree, config_dir, ignore_errors=True)
    os.environ.update(YOLO_CONFIG_DIR=config_dir, MPLCONFIGDIR=config_dir)
    # With a key it would upload every run.
    os.environ.pop("ULTRALYTICS_API_KEY", None)
    import matplotlib
    import ultralytics

    ultralytics.settings.update({name: False for name in _LOGGERS if name in ultralytics.settings})
    # Even when told that it is offline, it downloads these unless they are there.
    for font in _FONTS:
        shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), Path(config_dir, "Ultralytics", font))
    return ultralytics
