"""Runs one network inside Triton's python backend, with OpenVINO. `cuewatch triton` copies it to each model."""

import json
import sys
from pathlib import Path
from typing import Any

import numpy as np
import triton_python_backend_utils as backend

# OpenVINO reports usage unless this import fails.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]


class TritonPythonModel:
    def initialize(self, arguments: dict[str, str]) -> None:
        from compiling import compile_model

        config = json.loads(arguments["model_config"])
        self._inputs = [port["name"] for port in config["input"]]
        self._outputs = [port["name"] for port in config["output"]]
        options = json.loads(config["parameters"]["openvino"]["string_value"])
        model = compile_model(Path(__file__).with_name("model.onnx"), options)
        self._takes_batches = model.input(0).get_partial_shape()[0].is_dynamic
        self._request = model.create_infer_request()

    def execute(self, requests: list[Any]) -> list[Any]:
        """Triton has gathered these requests from all cameras."""
        asked = [[backend.get_input_tensor_by_name(one, name).as_numpy() for name in self._inputs] for one in requests]
        outputs = self._infer([np.concatenate(column) for column in zip(*asked, strict=True)])
        ends = np.cumsum([len(inputs[0]) for inputs in asked])[:-1]
        return [
            backend.InferenceResponse([backend.Tensor(*named) for named in zip(self._outputs, answer, strict=True)])
            for answer in zip(*(np.split(output, ends) for output in outputs), strict=True)
        ]

    def _infer(self, inputs: list[np.ndarray]) -> list[np.ndarray]:
        count = len(inputs[0])
        size = count if self._takes_batches else 1
        parts = [
            self._request.infer([rows[at : at + size] for rows in inputs]).to_tuple() for at in range(0, count, size)
        ]
        return [np.concatenate(column) for column in zip(*parts, strict=True)]
