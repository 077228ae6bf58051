"""What all exporters share: a torch module in, and an ONNX file out."""

import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx_ir as ir
import torch
from onnx_ir.passes import common as passes
from onnxscript.optimizer import fold_constants
from onnxscript.rewriter import rewrite
from onnxscript.rewriter.rules.common import fuse_batchnorm_into_conv_rule

from cuewatch_core.networks.store import MODEL_FILE

IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)
# Runtimes refuse a file that is newer than themselves, and Triton's image is the oldest of ours.
_OPSET = 20
_FEWEST_TO_HALVE = 4096
_TIDY = ir.passes.Sequential(
    passes.RemoveUnusedNodesPass(),
    passes.LiftConstantsToInitializersPass(lift_all_constants=True, size_limit=0),
    passes.DeduplicateInitializersPass(),
    passes.NameFixPass(),
    # Each node comes with a stack trace, which holds this machine's paths.
    passes.ClearMetadataAndDocStringPass(),
)


class Normalise(torch.nn.Module):
    """uint8 RGB (n, height, width, 3) to float (n, 3, height, width). Inside the network it costs next to nothing."""

    def __init__(self, mean: Sequence[float] = IMAGENET_MEAN, std: Sequence[float] = IMAGENET_STD) -> None:
        super().__init__()
        self.register_buffer("mean", 255 * torch.tensor(mean).view(1, 3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(1, 3, 1, 1))

    def forward(self, pictures: torch.Tensor) -> torch.Tensor:
        return (pictures.permute(0, 3, 1, 2).float() - self.mean) / self.std


def to_onnx(module: torch.nn.Module, *examples: torch.Tensor) -> ir.Model:
    """For inputs shaped like `examples`. If those hold more than one row, it takes a batch of any size."""
    batch = {0: torch.export.Dim.DYNAMIC} if len(examples[0]) > 1 else None
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        model = torch.onnx.export(
            module.eval(),
            examples,
            dynamic_shapes=[batch] * len(examples),
            opset_version=_OPSET,
            optimize=False,
            verbose=False,
        ).model
    fold_constants(model, onnx_shape_inference=True, should_fold=lambda node: False if _spares_memory(node) else None)
    rewrite(model, [fuse_batchnorm_into_conv_rule])
    _TIDY(model)
    for stem, ports in (("input", model.graph.inputs), ("output", model.graph.outputs)):
        for index, port in enumerate(ports):
            port.name = f"{stem}_{index}"
    return model


def _spares_memory(node: ir.Node) -> bool:
    """OpenVINO reads a linear layer's weights in place only as torch keeps them, and INT8 ones must stay INT8."""
    return node.op_type == "Transpose" or (node.op_type == "Cast" and node.inputs[0].dtype == ir.DataType.INT8)


def take_any_size(model: ir.Model, input_sides: tuple[str, str], output_sides: tuple[str, str]) -> None:
    """Convolutions and means never name the picture's size, so only the declared shapes tie a graph of them to it."""
    for node in model.graph:
        for value in node.outputs:
            if not value.is_graph_output():
                value.shape = None
    for port, sides in ((model.graph.inputs[0], input_sides), (model.graph.outputs[-1], output_sides)):
        port.shape = ir.Shape([port.shape[0], *sides, port.shape[3]])


def save_trained(module: torch.nn.Module, folder: Path, *examples: torch.Tensor) -> None:
    """Export a network of our own, with its weights at full precision."""
    ir.save(to_onnx(module, *examples), folder / MODEL_FILE)


def save_network(
    module: torch.nn.Module, size_wh: tuple[int, int], folder: Path, *, batched: bool = False, int8: bool = False
) -> None:
    """Export a module that takes uint8 pictures of one size: one at a time, or any number if `batched`."""
    save_onnx(picture_onnx(module, size_wh, batched=batched, int8=int8), folder)


def picture_onnx(module: torch.nn.Module, size_wh: tuple[int, int], *, batched: bool, int8: bool) -> ir.Model:
    model = to_onnx(module, torch.zeros([2 if batched else 1, size_wh[1], size_wh[0], 3], dtype=torch.uint8))
    if int8:
        from cuewatch_training.export.quantising import quantise_convolutions

        model = quantise_convolutions(model, size_wh)
    return model


def save_onnx(model: ir.Model, folder: Path) -> None:
    ir.save(with_half_weights(model), folder / MODEL_FILE)


def with_half_weights(model: ir.Model) -> ir.Model:
    """Stores large weights as 16-bit floats, which halves file and memory. The arithmetic keeps its precision."""
    graph = model.graph
    for name, weight in list(graph.initializers.items()):
        if weight.dtype != ir.DataType.FLOAT or weight.const_value.size < _FEWEST_TO_HALVE:
            continue
        # Attention masks hold the lowest float there is.
        limit = np.finfo(np.float16).max
        values = torch.tensor(weight.const_value.numpy()).clamp_(-limit, limit).half().numpy()
        half = ir.val(f"{name}.half", ir.DataType.FLOAT16, values.shape, const_value=ir.tensor(values))
        cast = ir.node("Cast", [half], {"to": ir.DataType.FLOAT})
        graph.register_initializer(half)
        graph.insert_before(graph[0], cast)
        weight.replace_all_uses_with(cast.outputs[0], replace_graph_outputs=True)
        del graph.initializers[name]
    return model
