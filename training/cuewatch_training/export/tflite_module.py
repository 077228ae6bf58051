"""A TensorFlow Lite file as a torch module, for the few layers that MediaPipe's networks are made of.

The converters on offer need TensorFlow, or cannot read sparse weights.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import tflite
import torch
from scipy.sparse import csr_array
from torch.nn import functional

_DTYPES = {
    tflite.TensorType.FLOAT32: np.float32,
    tflite.TensorType.FLOAT16: np.float16,
    tflite.TensorType.INT32: np.int32,
}
_INDEX_VECTORS = {
    tflite.SparseIndexVector.Int32Vector: tflite.Int32Vector,
    tflite.SparseIndexVector.Uint16Vector: tflite.Uint16Vector,
    tflite.SparseIndexVector.Uint8Vector: tflite.Uint8Vector,
}
_ACTIVATIONS = {
    tflite.ActivationFunctionType.NONE: lambda values: values,
    tflite.ActivationFunctionType.RELU: functional.relu,
    tflite.ActivationFunctionType.RELU6: functional.relu6,
}


@dataclass(frozen=True)
class _Layer:
    compute: Callable[..., torch.Tensor]
    inputs: list[int]
    output: int


class TfliteModule(torch.nn.Module):
    """Pictures (n, 3, height, width) to the file's first `outputs` outputs. The file has channels last throughout."""

    def __init__(self, content: bytes, outputs: int) -> None:
        super().__init__()
        model = tflite.Model.GetRootAs(content)
        graph = model.Subgraphs(0)
        self._input, self._outputs = graph.Inputs(0), graph.OutputsAsNumpy().tolist()[:outputs]
        self.size_wh = graph.Tensors(self._input).Shape(2), graph.Tensors(self._input).Shape(1)
        tensors = enumerate(map(graph.Tensors, range(graph.TensorsLength())))
        stored = {index: _stored(model, one) for index, one in tensors if model.Buffers(one.Buffer()).DataLength()}
        self._layers = []
        for operator in map(graph.Operators, range(graph.OperatorsLength())):
            kind = tflite.opcode2name(model.OperatorCodes(operator.OpcodeIndex()).BuiltinCode())
            inputs, output = operator.InputsAsNumpy().tolist(), operator.Outputs(0)
            if kind in ("DENSIFY", "DEQUANTIZE"):
                stored[output] = stored[inputs[0]].astype(np.float32)
                continue
            sizes = (graph.Tensors(index).ShapeAsNumpy().tolist()[1:] for index in (inputs[0], output))
            constants = [stored[index] for index in inputs if index in stored]
            compute = _layer(kind, operator.BuiltinOptions(), constants, *sizes)
            self._layers.append(_Layer(compute, [index for index in inputs if index not in stored], output))

    def forward(self, pictures: torch.Tensor) -> tuple[torch.Tensor, ...]:
        values = {self._input: pictures}
        for layer in self._layers:
            values[layer.output] = layer.compute(*(values[index] for index in layer.inputs))
            if all(index in values for index in self._outputs):
                break
        return tuple(values[index] for index in self._outputs)


def _layer(kind: str, table: Any, constants: list[np.ndarray], given: list[int], made: list[int]) -> Callable[..., Any]:
    """`given` and `made` are the shapes of one picture's input and output."""
    match kind:
        case "CONV_2D" | "DEPTHWISE_CONV_2D":
            depthwise = kind == "DEPTHWISE_CONV_2D"
            options = _read(tflite.DepthwiseConv2DOptions if depthwise else tflite.Conv2DOptions, table)
            weight = torch.tensor(constants[0].transpose((3, 0, 1, 2) if depthwise else (0, 3, 1, 2)).copy())
            bias, strides = torch.tensor(constants[1]), (options.StrideH(), options.StrideW())
            activation = _ACTIVATIONS[options.FusedActivationFunction()]
            # Padding is whatever gives the output's size. An odd amount has its larger half at the end.
            rows, columns = (max(0, (made[i] - 1) * strides[i] + weight.shape[2 + i] - given[i]) for i in (0, 1))
            padding = (columns // 2, columns - columns // 2, rows // 2, rows - rows // 2)
            convolve = partial(
                functional.conv2d, weight=weight, bias=bias, stride=strides, groups=given[2] if depthwise else 1
            )
            if rows % 2 or columns % 2:
                return lambda values: activation(convolve(functional.pad(values, padding)))
            return lambda values: activation(convolve(values, padding=(rows // 2, columns // 2)))
        case "ADD":
            activation = _ACTIVATIONS[_read(tflite.AddOptions, table).FusedActivationFunction()]
            return lambda one, other: activation(one + other)
        case "PAD":
            return partial(functional.pad, pad=constants[0][[2, 1, 3]].ravel().tolist())
        case "MAX_POOL_2D":
            pool = _read(tflite.Pool2DOptions, table)
            window, strides = (pool.FilterHeight(), pool.FilterWidth()), (pool.StrideH(), pool.StrideW())
            return partial(functional.max_pool2d, kernel_size=window, stride=strides)
        case "RESIZE_BILINEAR":
            return partial(functional.interpolate, size=made[:2], mode="bilinear")
        case "DEPTH_TO_SPACE":
            # Torch wants each output channel's block side by side; the file has each place's channels side by side.
            order = torch.arange(given[2]).view(-1, made[2]).T.flatten()
            return lambda values: functional.pixel_shuffle(values.index_select(1, order), made[0] // given[0])
        case "RESHAPE":
            return lambda values: values.permute(0, 2, 3, 1).reshape(-1, *made)
        case "LOGISTIC":
            return torch.sigmoid
    raise ValueError(f"TensorFlow Lite's {kind} cannot be read")


def _stored(model: Any, tensor: Any) -> np.ndarray:
    buffer = model.Buffers(tensor.Buffer())
    values, shape = buffer.DataAsNumpy().view(_DTYPES[tensor.Type()]), tensor.ShapeAsNumpy()
    if sparsity := tensor.Sparsity():
        # Only the last axis is compressed.
        axis = sparsity.DimMetadata(len(shape) - 1)
        columns = _read(_INDEX_VECTORS[axis.ArrayIndicesType()], axis.ArrayIndices()).ValuesAsNumpy()
        starts = _read(_INDEX_VECTORS[axis.ArraySegmentsType()], axis.ArraySegments()).ValuesAsNumpy()
        values = csr_array((values.astype(np.float32), columns, starts), (len(starts) - 1, shape[-1])).toarray()
    return values.reshape(shape)


def _read(kind: Any, table: Any) -> Any:
    fields = kind()
    fields.Init(table.Bytes, table.Pos)
    return fields
