"""Turns an exported network's convolutions to INT8."""

import logging
from collections.abc import Iterator

import cv2
import nncf
import numpy as np
import onnx_ir as ir
from sklearn.datasets import load_sample_images

_PICTURES = 24


def quantise_convolutions(model: ir.Model, size_wh: tuple[int, int]) -> ir.Model:
    """What follows the last convolution, such as a transformer, stays as it is: INT8 costs it more than it saves."""
    nncf.set_log_level(logging.ERROR)
    last = [node for node in model.graph if node.op_type == "Conv"][-1]
    kept = {node.name for node in model.graph} - _names_before(last)
    quantised = nncf.quantize(
        ir.to_proto(model),
        nncf.Dataset([{model.graph.inputs[0].name: picture} for picture in _pictures(size_wh)]),
        subset_size=_PICTURES,
        ignored_scope=nncf.IgnoredScope(names=sorted(kept), validate=False),
        advanced_parameters=nncf.AdvancedQuantizationParameters(disable_bias_correction=True),
    )
    return ir.from_proto(quantised)


def _names_before(node: ir.Node) -> set[str | None]:
    names, waiting = set(), [node]
    while waiting:
        if (node := waiting.pop()).name not in names:
            names.add(node.name)
            waiting += node.predecessors()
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
