"""The GPU profile, as far as a CPU can check it: the runtime inside NVIDIA's backend, and Triton's own parser."""

import filecmp
import shutil

import numpy as np
import onnx
import onnx_ir
import onnxruntime
import pytest
import torch
from google.protobuf import text_format
from tritonclient.grpc.model_config_pb2 import DataType, ModelConfig, ModelInstanceGroup
from tritonclient.utils import triton_to_np_dtype

from cuewatch_cluster.local import servers
from cuewatch_cluster.local.program import HOST, free_port
from cuewatch_cluster.repository import served_networks, write_model
from cuewatch_core.networks.compiling import compile_model
from cuewatch_core.networks.store import MODEL_FILE, ModelStore, NetworkSpec
from cuewatch_core.networks.triton import TritonNetworks
from cuewatch_core.pictures import resized
from cuewatch_core.settings import Settings
from cuewatch_core.settings.analysis import ModelSettings
from cuewatch_services.detector.finder import detector_specs
from cuewatch_services.pipeline.runtime import export_missing
from cuewatch_training.export.conversion import to_onnx
from tests.cluster.support import TOOLS
from tests.support.video import scenery

pytestmark = pytest.mark.slow
SETTINGS = Settings()


def config_of(folder):
    return text_format.Parse((folder / "config.pbtxt").read_text(encoding="utf-8"), ModelConfig())


def dtype_of(port):
    return np.dtype(triton_to_np_dtype(DataType.Name(port.data_type).removeprefix("TYPE_")))


def example(port, shape):
    if dtype_of(port) == np.uint8:
        return np.stack([scenery(seed, (shape[2], shape[1])) for seed in range(shape[0])])
    highest = 1000 if dtype_of(port).kind == "i" else 1
    return np.random.default_rng(0).uniform(0, highest, shape).astype(dtype_of(port))


@pytest.mark.parametrize("spec", served_networks(SETTINGS), ids=lambda spec: spec.name)
def test_each_model_fits_its_config_and_answers_as_the_stored_network_does(spec, tmp_path):
    export_missing(SETTINGS.models, [spec])
    write_model(spec, SETTINGS.models, tmp_path, gpu=True)
    config, path = config_of(tmp_path / spec.name), tmp_path / spec.name / "1/model.onnx"
    assert (config.backend, config.instance_group[0].kind) == ("onnxruntime", ModelInstanceGroup.KIND_GPU)
    assert config.HasField("dynamic_batching") == bool(config.max_batch_size)
    onnx.checker.check_model(path, full_check=True)
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    batch = [2] if config.max_batch_size else []
    # The backend compares these when it loads a model.
    for ports, stated in ((session.get_inputs(), config.input), (session.get_outputs(), config.output)):
        found = [(port.name, [size if isinstance(size, int) else -1 for size in port.shape]) for port in ports]
        assert found == [(port.name, [-1] * len(batch) + list(port.dims)) for port in stated]
    inputs = {
        port.name: example(port, batch + [size if size > 0 else 160 for size in port.dims]) for port in config.input
    }
    stored = ModelStore(SETTINGS.models).folder(spec) / MODEL_FILE
    assert filecmp.cmp(stored, path, shallow=False)
    exact = compile_model(stored, {"INFERENCE_PRECISION_HINT": "f32"})
    wanted = exact([rows[-1:] for rows in inputs.values()]).to_tuple()
    for theirs, ours, port in zip(session.run(None, inputs), wanted, config.output, strict=True):
        assert (theirs[-1:].shape, theirs.dtype) == (ours.shape, dtype_of(port))
        # Each runtime rounds INT8 in its own way, which shows in scores that are all near 0. See the next test.
        tolerance = 0.3 if "int8" in dict(spec.options) else 0.01
        assert np.abs(theirs[-1:] - ours).mean(dtype=float) <= tolerance * np.abs(ours).mean(dtype=float)
    shutil.rmtree(tmp_path / spec.name)


def test_both_runtimes_find_the_same_people_with_the_int8_detector(networks, walkers):
    ours = theirs = [resized(walkers[0], SETTINGS.detector.input_wh)[None]]
    for spec in detector_specs(SETTINGS.detector):
        path = ModelStore(SETTINGS.models).folder(spec) / MODEL_FILE
        session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
        ours, theirs = networks.load(spec)(*ours), session.run(None, {"input_0": theirs[0]})
    (scores, xyxy), (their_scores, their_xyxy) = ours, theirs
    sure = scores.max(axis=-1) > 0.98
    assert sure.sum() >= 3
    np.testing.assert_allclose(their_scores[sure], scores[sure], atol=0.05)
    np.testing.assert_allclose(their_xyxy[sure], xyxy[sure], atol=0.01)


class Mixing(torch.nn.Module):
    def forward(self, row):
        return row - row.mean()


def test_a_network_for_one_picture_is_served_one_request_at_a_time(tmp_path):
    def export(folder):
        onnx_ir.save(to_onnx(Mixing(), torch.zeros(1, 3)), folder / MODEL_FILE)
        return {"made": "here"}

    settings = ModelSettings(cache_dir=tmp_path / "store")
    ModelStore(settings).add(spec := NetworkSpec("none", "mixing"), export)
    model = tmp_path / "models" / spec.name
    write_model(spec, settings, model.parent, gpu=False)
    options = config_of(model).parameters["openvino"].string_value
    write_model(spec, settings, model.parent, gpu=True)
    config = config_of(model)
    assert config.max_batch_size == 0
    # This Triton has only the python backend, so that runs it, under the GPU profile's signature.
    config.backend, config.instance_group[0].kind = "python", ModelInstanceGroup.KIND_CPU
    config.parameters["openvino"].string_value = options
    (model / "config.pbtxt").write_text(text_format.MessageToString(config), encoding="utf-8")
    with servers.triton(TOOLS, tmp_path, model.parent, port := free_port(), free_port()):
        network = TritonNetworks(f"{HOST}:{port}", settings).load(spec)
        assert network.metadata == {"made": "here"}
        assert network(np.float32([[1, 2, 3], [10, 20, 30]]))[0].tolist() == [[-1, 0, 1], [-10, 0, 10]]
