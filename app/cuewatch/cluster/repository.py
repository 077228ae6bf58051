"""Writes Triton's model repository from the model store."""

import json
import shutil
from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path
from typing import Any

import openvino
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import ModelConfig
from tritonclient.utils import np_to_triton_dtype

from cuewatch.runtime import export_missing
from cuewatch_core.cues import CUE_NAMES
from cuewatch_core.errors import ModelError
from cuewatch_core.networks.local import compile_options
from cuewatch_core.networks.store import METADATA_FILE, MODEL_FILE, ModelStore, NetworkSpec
from cuewatch_core.settings import CueRule, Rules, Settings
from cuewatch_core.settings.analysis import ModelSettings
from cuewatch_services.pipeline.wiring import required_networks

MAX_BATCH = 16
_EVERYTHING = Rules(cues=dict.fromkeys(CUE_NAMES, CueRule()), watch_for=("anything",))


def write_repository(settings: Settings, folder: Path, *, minimal: bool = False) -> list[str]:
    """The models' names. Unless `minimal`, they cover any cue that is switched on later through the API."""
    specs = required_networks(settings) if minimal else required_networks(settings, _EVERYTHING)
    store = ModelStore(settings.models)
    export_missing(settings.models, specs)
    try:
        for spec in specs:
            version = folder / spec.name / "1"
            shutil.copytree(store.folder(spec), version, copy_function=shutil.copyfile, dirs_exist_ok=True)
            (version / "model.py").write_bytes((files(__package__) / "triton_model.template").read_bytes())
            config = _model_config(spec, version, settings.models)
            (version.parent / "config.pbtxt").write_text(text_format.MessageToString(config), encoding="utf-8")
    except OSError as error:
        raise ModelError(f"{folder}: {error.strerror or error}") from None
    return [spec.name for spec in specs]


def _model_config(spec: NetworkSpec, folder: Path, settings: ModelSettings) -> ModelConfig:
    model = openvino.Core().read_model(folder / MODEL_FILE)
    parameters = {
        "metadata": (folder / METADATA_FILE).read_text(encoding="utf-8"),
        "openvino": json.dumps(compile_options(settings)),
    }
    return ModelConfig(
        name=spec.name,
        backend="python",
        max_batch_size=MAX_BATCH,
        input=_ports("input", model.inputs),
        output=_ports("output", model.outputs),
        # Requests that arrive during one batch form the next, so none waits for company.
        dynamic_batching={},
        instance_group=[{"kind": "KIND_CPU", "count": 1}],
        parameters={name: {"string_value": value} for name, value in parameters.items()},
    )


def _ports(stem: str, ports: Iterable[Any]) -> Iterator[dict[str, Any]]:
    for index, port in enumerate(ports):
        dims = [size.get_length() if size.is_static else -1 for size in port.get_partial_shape()][1:]
        data_type = f"TYPE_{np_to_triton_dtype(port.get_element_type().to_dtype())}"
        yield {"name": f"{stem}_{index}", "data_type": data_type, "dims": dims}
