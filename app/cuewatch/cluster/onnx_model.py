"""Turns a network of the model store into ONNX, which NVIDIA's image runs on a GPU.

The stored graph is the one source that all networks share: MediaPipe's were never in PyTorch, and a store that was
copied to a site without internet holds nothing else.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import openvino
from onnx import helper

from cuewatch.cluster.onnx_ops import OPERATIONS, OPSET, Step, Unsupported, element_type

# The one that came with the opset. Runtimes refuse a file newer than themselves.
_FILE_VERSION = 8
_EXACT = {"INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}


def batched_if_possible(model: Any) -> Any:
    """A network that was traced on one picture often takes several. Only running it shows that it keeps them apart."""
    shapes = [port.get_partial_shape() for port in model.inputs]
    if shapes[0][0].is_dynamic:
        return model
    random, core, batched = np.random.default_rng(0), openvino.Core(), model.clone()
    pair = [
        random.integers(0, 256, [2, *list(port.shape)[1:]]).astype(port.element_type.to_dtype())
        for port in model.inputs
    ]
    try:
        batched.reshape({index: openvino.PartialShape([-1, *list(shape)[1:]]) for index, shape in enumerate(shapes)})
        together = core.compile_model(batched, "CPU", _EXACT)(pair).to_tuple()
    except RuntimeError:
        return model
    alone = core.compile_model(model, "CPU", _EXACT)([rows[1:] for rows in pair]).to_tuple()
    agree = (
        both[1:].shape == one.shape and np.allclose(both[1:], one, rtol=0, atol=1e-3 * np.abs(one).max())
        for both, one in zip(together, alone, strict=True)
    )
    return batched if all(agree) else model


def write_onnx(model: Any, config: Any, path: Path) -> None:
    """With the names and shapes of Triton's `config`. Raises `Unsupported`."""
    names = {_identity(port): stated.name for port, stated in zip(model.inputs, config.input, strict=True)}
    nodes, constants = [], []
    for number, node in enumerate(model.get_ordered_ops()):
        kind = node.get_type_name()
        if kind in ("Parameter", "Result"):
            continue
        if kind not in OPERATIONS:
            raise Unsupported(kind)
        step = Step(node, [names[_identity(port)] for port in node.input_values()], f"{kind}{number}")
        made = OPERATIONS[kind](step)
        names.update(zip(map(_identity, node.outputs()), [made] if isinstance(made, str) else made, strict=False))
        nodes += step.nodes
        constants += step.constants
    for result, stated in zip(model.get_results(), config.output, strict=True):
        nodes.append(helper.make_node("Identity", [names[_identity(result.input_value(0))]], [stated.name]))
    batch = ["batch"] if config.max_batch_size else []
    inputs, outputs = (
        [
            helper.make_tensor_value_info(
                stated.name, element_type(port), batch + [n if n >= 0 else None for n in stated.dims]
            )
            for port, stated in zip(*side, strict=True)
        ]
        for side in ((model.inputs, config.input), (model.outputs, config.output))
    )
    # Some became attributes, and the runtime warns of each that is left over.
    used = {name for node in nodes for name in node.input}
    graph = helper.make_graph(nodes, config.name, inputs, outputs, [one for one in constants if one.name in used])
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=_FILE_VERSION), path)


def _identity(port: Any) -> tuple[int, int]:
    return port.get_node().get_instance_id(), port.get_index()
