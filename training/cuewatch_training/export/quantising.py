"""Turns an exported network's convolutions to INT8."""

import logging
from collections.abc import Iterator
from pathlib import Path

import cv2
import nncf
import numpy as np
import openvino
from sklearn.datasets import load_sample_images

from cuewatch_core.networks.store import MODEL_FILE

_PICTURES = 24


def quantise_convolutions(folder: Path) -> None:
    """What follows the last convolution, such as a transformer, stays as it is: INT8 costs it more than it saves."""
    nncf.set_log_level(logging.ERROR)
    model = openvino.Core().read_model(folder / MODEL_FILE, config={"ENABLE_MMAP": False})
    operations = model.get_ordered_ops()
    last = [operation for operation in operations if operation.get_type_name() == "Convolution"][-1]
    kept = {operation.get_friendly_name() for operation in operations} - _names_before(last)
    _, height, width, _ = model.input().shape
    quantised = nncf.quantize(
        model,
        nncf.Dataset(list(_pictures((width, height)))),
        subset_size=_PICTURES,
        ignored_scope=nncf.IgnoredScope(names=sorted(kept), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    openvino.save_model(quantised, folder / MODEL_FILE)


def _names_before(operation: openvino.Node) -> set[str]:
    names, waiting = set(), [operation]
    while waiting:
        if (name := (operation := waiting.pop()).get_friendly_name()) not in names:
            names.add(name)
            waiting += [value.get_node() for value in operation.input_values()]
    return names


def _pictures(size_wh: tuple[int, int]) -> Iterator[np.ndarray]:
    """Only the range of each layer's values is measured, so patchworks of any photographs will do."""
    photographs, random = load_sample_images().images, np.random.default_rng(0)
    for number in range(_PICTURES):
        picture = cv2.resize(photographs[number % len(photographs)], size_wh)
        for _ in range(random.integers(12)):
            width, height = (size_wh * random.uniform(0.05, 0.5, 2)).astype(int)
            x, y = random.integers(np.subtract(size_wh, (width, height)))
            patch = cv2.resize(photographs[random.integers(len(photographs))], (width, height))
            picture[y : y + height, x : x + width] = patch[..., random.permutation(3)]
        yield picture[None]
