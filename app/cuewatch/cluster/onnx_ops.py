"""What each OpenVINO operation is in ONNX's opset 17. Those that our networks use are here; any other is refused."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

OPSET = 17


class Unsupported(Exception):
    pass


class Step:
    """One OpenVINO operation, and the ONNX nodes that stand for it. Tensors go by name."""

    def __init__(self, node: Any, inputs: Sequence[str], name: str) -> None:
        self.node, self.inputs, self._name = node, inputs, name
        self.attributes: dict[str, Any] = {} if node.get_type_name() == "Constant" else node.get_attributes()
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def add(self, kind: str, /, *inputs: str, **attributes: Any) -> str:
        return self.add_many(kind, 1, *inputs, **attributes)[0]

    def add_many(self, kind: str, count: int, /, *inputs: str, **attributes: Any) -> list[str]:
        outputs = [f"{self._name}.{len(self.nodes)}.{index}" for index in range(count)]
        self.nodes.append(helper.make_node(kind, inputs, outputs, **attributes))
        return outputs

    def constant(self, values: Any, dtype: Any = np.float32) -> str:
        self.constants.append(
            numpy_helper.from_array(np.asarray(values, dtype), f"{self._name}.c{len(self.constants)}")
        )
        return str(self.constants[-1].name)

    def known_values(self, index: int) -> np.ndarray:
        source = self.node.input_value(index).get_node()
        while source.get_type_name() == "Convert":
            source = source.input_value(0).get_node()
        self.require(source.get_type_name() == "Constant")
        return np.ravel(source.data)

    def known(self, index: int) -> list[int]:
        """An input that ONNX wants as an attribute."""
        return list(map(int, self.known_values(index)))

    def sizes(self, index: int) -> str:
        """An input that ONNX wants as a vector of int64."""
        flat = self.inputs[index]
        if self.rank(index) != 1:
            flat = self.add("Reshape", flat, self.constant([-1], np.int64))
        return self.add("Cast", flat, to=TensorProto.INT64)

    def as_output(self, name: str) -> str:
        return self.add("Cast", name, to=element_type(self.node.output(0)))

    def rank(self, index: int = 0) -> int:
        return int(self.node.input_value(index).get_partial_shape().rank.get_length())

    def require(self, condition: object) -> None:
        if not condition:
            raise Unsupported(f"this form of {self.node.get_type_name()}")


def element_type(port: Any) -> int:
    return int(helper.np_dtype_to_tensor_dtype(port.get_element_type().to_dtype()))


def _window(step: Step) -> dict[str, Any]:
    given = step.attributes
    window = {"strides": given["strides"], "dilations": given["dilations"]}
    # OpenVINO has already worked out the padding that `same` comes to.
    return window if given["auto_pad"] == "valid" else window | {"pads": given["pads_begin"] + given["pads_end"]}


def _group_convolution(step: Step) -> str:
    groups, _, *kernel = step.node.input_value(1).get_shape()
    weights = step.add("Reshape", step.inputs[1], step.constant([-1, *kernel], np.int64))
    return step.add("Conv", step.inputs[0], weights, group=groups, **_window(step))


def _max_pool(step: Step) -> str:
    step.require(step.attributes["rounding_type"] == "floor")
    return step.add("MaxPool", step.inputs[0], kernel_shape=step.attributes["kernel"], **_window(step))


def _transposed(step: Step, index: int) -> str:
    *others, rows, columns = range(step.rank(index))
    return step.add("Transpose", step.inputs[index], perm=[*others, columns, rows])


def _matrix_product(step: Step) -> str:
    turned = (step.attributes["transpose_a"], step.attributes["transpose_b"])
    factors = [_transposed(step, at) if turned[at] and step.rank(at) > 1 else step.inputs[at] for at in (0, 1)]
    return step.add("MatMul", *factors)


def _attention(step: Step) -> str:
    step.require(len(step.inputs) == 5)
    queries, _, values, mask, scale = step.inputs
    scores = step.add("Mul", step.add("MatMul", queries, _transposed(step, 1)), scale)
    if step.attributes["causal"]:
        allowed = step.add("Trilu", step.add("Expand", step.constant(1), step.add("Shape", scores)), upper=0)
        scores = step.add("Where", step.add("Cast", allowed, to=TensorProto.BOOL), scores, step.constant(-np.inf))
    elif element_type(step.node.input_value(3)) == TensorProto.BOOL:
        scores = step.add("Where", mask, scores, step.constant(-np.inf))
    else:
        scores = step.add("Add", scores, mask)
    return step.add("MatMul", step.add("Softmax", scores, axis=-1), values)


def _normalisation(step: Step) -> str:
    step.require(step.attributes["normalize_variance"] and step.attributes["eps_mode"] == "INSIDE_SQRT")
    axes = step.known(1)
    centred = step.add("Sub", step.inputs[0], step.add("ReduceMean", step.inputs[0], axes=axes))
    variance = step.add("ReduceMean", step.add("Pow", centred, step.constant(2)), axes=axes)
    return step.add("Div", centred, step.add("Sqrt", step.add("Add", variance, step.constant(step.attributes["eps"]))))


def _gelu(step: Step) -> str:
    step.require(step.attributes["approximation_mode"] == "ERF")
    gate = step.add("Add", step.add("Erf", step.add("Div", step.inputs[0], step.constant(2**0.5))), step.constant(1))
    return step.add("Mul", step.add("Mul", step.inputs[0], gate), step.constant(0.5))


def _swish(step: Step) -> str:
    scaled = step.add("Mul", *step.inputs) if len(step.inputs) > 1 else step.inputs[0]
    return step.add("Mul", step.inputs[0], step.add("Sigmoid", scaled))


def _resize(step: Step) -> str:
    given = step.attributes
    mode = {"nearest": "nearest", "linear_onnx": "linear", "cubic": "cubic"}.get(given["mode"])
    step.require(mode and not given["antialias"] and [axis % 4 for axis in step.known(2)] == [2, 3])
    if given["shape_calculation_mode"] == "sizes":
        size = step.constant([side.get_length() for side in list(step.node.output(0).partial_shape)[2:]], np.int64)
        target = ["", step.add("Concat", step.add("Shape", step.inputs[0], end=2), size, axis=0)]
    else:
        target = [step.add("Concat", step.constant([1, 1]), step.inputs[1], axis=0)]
    shared = {key: given[key] for key in ("coordinate_transformation_mode", "nearest_mode")}
    return step.add("Resize", step.inputs[0], "", *target, mode=mode, cubic_coeff_a=given["cube_coeff"], **shared)


def _quantisation(step: Step) -> str:
    """Keeps the range and leaves out the rounding, which saves nothing in floats."""
    step.require(np.array_equal(step.known_values(1), step.known_values(3)))
    step.require(np.array_equal(step.known_values(2), step.known_values(4)))
    return step.add("Min", step.add("Max", *step.inputs[:2]), step.inputs[2])


def _gather(step: Step) -> str:
    step.require(not step.attributes["batch_dims"])
    return step.add("Gather", *step.inputs[:2], axis=step.known(2)[0])


def _pad(step: Step) -> str:
    margins = step.constant(step.known(1) + step.known(2), np.int64)
    return step.add("Pad", step.inputs[0], margins, *step.inputs[3:], mode=step.attributes["pad_mode"])


def _broadcast(step: Step) -> str:
    step.require(step.attributes["mode"] != "explicit")
    return step.add("Expand", step.inputs[0], step.sizes(1))


def _split(step: Step) -> list[str]:
    axis, count = step.known(1)[0], step.node.get_output_size()
    lengths = [port.get_partial_shape()[axis].get_length() for port in step.node.outputs()]
    return step.add_many("Split", count, step.inputs[0], step.constant(lengths, np.int64), axis=axis)


def _top(step: Step) -> list[str]:
    largest = step.attributes["mode"] == "max"
    values, places = step.add_many(
        "TopK", 2, step.inputs[0], step.sizes(1), axis=step.attributes["axis"], largest=largest
    )
    return [values, step.add("Cast", places, to=element_type(step.node.output(1)))]


def _same(kind: str, *attributes: str) -> Callable[[Step], str]:
    return lambda step: step.add(kind, *step.inputs, **{key: step.attributes[key] for key in attributes})


def _with_sizes(kind: str) -> Callable[[Step], str]:
    return lambda step: step.add(kind, step.inputs[0], *map(step.sizes, range(1, len(step.inputs))))


def _reduction(kind: str) -> Callable[[Step], str]:
    return lambda step: step.add(kind, step.inputs[0], axes=step.known(1), keepdims=step.attributes["keep_dims"])


def _limits(step: Step, *names: str) -> list[str]:
    return [step.constant(step.attributes[name]) for name in names]


_RENAMED = {"Subtract": "Sub", "Multiply": "Mul", "Divide": "Div", "Power": "Pow", "Maximum": "Max", "Minimum": "Min"}
_RENAMED |= {"GreaterEqual": "GreaterOrEqual", "BitwiseAnd": "And", "Select": "Where"}
_BLOCK_ORDERS = {"blocks_first": "DCR", "depth_first": "CRD"}

OPERATIONS: dict[str, Callable[[Step], str | list[str]]] = {
    **{kind: _same(kind) for kind in ("Add", "Relu", "Sigmoid", "Tanh", "Sin", "Cos", "Exp", "Log", "Sqrt")},
    **{kind: _same(name) for kind, name in _RENAMED.items()},
    **{kind: _with_sizes(kind) for kind in ("Reshape", "Squeeze", "Unsqueeze", "Tile")},
    **{kind: _reduction(kind) for kind in ("ReduceMean", "ReduceProd", "ReduceL2", "ReduceMax")},
    "Broadcast": _broadcast,
    "Clamp": lambda step: step.add("Clip", step.inputs[0], *_limits(step, "min", "max")),
    "Concat": _same("Concat", "axis"),
    "Constant": lambda step: step.constant(step.node.data, step.node.data.dtype),
    "Convert": lambda step: step.as_output(step.inputs[0]),
    "Convolution": lambda step: step.add("Conv", *step.inputs, **_window(step)),
    "CumSum": _same("CumSum", "exclusive", "reverse"),
    "DepthToSpace": lambda step: step.add(
        "DepthToSpace",
        *step.inputs,
        blocksize=step.attributes["block_size"],
        mode=_BLOCK_ORDERS[step.attributes["mode"]],
    ),
    "Elu": _same("Elu", "alpha"),
    # ONNX rounds only floats.
    "Floor": lambda step: step.add("Floor" if step.node.get_element_type().is_real() else "Identity", *step.inputs),
    "FakeQuantize": _quantisation,
    "Gather": _gather,
    "Gelu": _gelu,
    "GroupConvolution": _group_convolution,
    "Interpolate": _resize,
    "MatMul": _matrix_product,
    "MaxPool": _max_pool,
    "MVN": _normalisation,
    "Pad": _pad,
    "Range": lambda step: step.add("Range", *map(step.as_output, step.inputs)),
    "ReduceSum": lambda step: step.add(
        "ReduceSum", step.inputs[0], step.sizes(1), keepdims=step.attributes["keep_dims"]
    ),
    "ScaledDotProductAttention": _attention,
    "ShapeOf": lambda step: step.as_output(step.add("Shape", step.inputs[0])),
    "Slice": lambda step: step.add(
        "Slice", step.inputs[0], *(step.sizes(at) if at < len(step.inputs) else "" for at in (1, 2, 4, 3))
    ),
    "Softmax": _same("Softmax", "axis"),
    "Split": _split,
    "Swish": _swish,
    "TopK": _top,
    "Transpose": lambda step: step.add("Transpose", step.inputs[0], perm=step.known(1)),
    "VariadicSplit": _split,
}
