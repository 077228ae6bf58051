"""Compiles an ONNX file with OpenVINO. Triton's models each get a copy of this file, so it imports nothing of ours."""

import platform
from pathlib import Path
from typing import Any

import openvino
from openvino import opset13
from openvino.frontend.onnx import ConversionExtension


def compile_model(path: Path, options: dict[str, Any]) -> openvino.CompiledModel:
    if platform.machine().lower() in ("aarch64", "arm64"):
        # OpenVINO would choose f16 there, in which activations can overflow. Our figures are for bf16 and f32.
        options = options | {"INFERENCE_PRECISION_HINT": "f32"}
    # Its fused kernels save a twentieth of a transformer's time, and take 40 MB for each stream and long to build.
    options = options | {"SNIPPETS_MODE": "DISABLE"}
    core = openvino.Core()
    core.add_extension(ConversionExtension("Cast", _cast))
    return core.compile_model(path, "CPU", options)


def _cast(node: Any) -> list[openvino.Output]:
    """OpenVINO keeps 16-bit weights as they are only if they bear this mark, which its ONNX reader leaves out."""
    values = node.get_input(0)
    cast = opset13.convert(values, node.get_attribute("to", dtype=openvino.Type))
    if values.get_node().get_type_name() == "Constant" and values.get_element_type() == openvino.Type.f16:
        cast.get_rt_info()["decompression_0"] = True
    return cast.outputs()
