import numpy as np
import onnx_ir
import pytest
import torch

from cuewatch_core.networks.compiling import compile_model
from cuewatch_core.networks.store import MODEL_FILE, ModelStore
from cuewatch_core.settings.analysis import ModelSettings
from cuewatch_services.detector.hazards.patches import BACKBONE
from cuewatch_training.export.conversion import to_onnx, with_half_weights

WIDTH = 512


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    torch.manual_seed(0)
    module, path = torch.nn.Linear(WIDTH, WIDTH), tmp_path_factory.mktemp("export") / MODEL_FILE
    onnx_ir.save(with_half_weights(to_onnx(module, torch.zeros(2, 3, WIDTH))), path)
    return module, path


@pytest.mark.parametrize("count", [1, 5])
def test_a_module_answers_the_same_once_exported_for_any_batch(exported, count):
    module, path = exported
    rows = torch.rand(count, 3, WIDTH)
    answer = compile_model(path, {"INFERENCE_PRECISION_HINT": "f32"})({"input_0": rows.numpy()})["output_0"]
    np.testing.assert_allclose(answer, module(rows).detach(), atol=2e-3)


def test_weights_take_two_bytes_each_in_the_file_and_once_compiled(exported):
    _, path = exported
    assert path.stat().st_size < 2.2 * WIDTH**2
    assert len(compile_model(path, {}).export_model().getvalue()) < 2.2 * WIDTH**2
    assert b"site-packages" not in path.read_bytes()


@pytest.mark.parametrize("machine", ["aarch64", "arm64", "ARM64"])
def test_arm_computes_in_f32(exported, monkeypatch, machine):
    monkeypatch.setattr("platform.machine", lambda: machine)
    compiled = compile_model(exported[1], {"INFERENCE_PRECISION_HINT": "bf16"})
    assert compiled.get_property("INFERENCE_PRECISION_HINT").get_type_name() == "f32"


def test_an_export_in_the_earlier_format_is_not_taken_for_a_new_one(tmp_path):
    (tmp_path / "dinov2-small-89f3a79c9bce").mkdir()
    assert not ModelStore(ModelSettings(cache_dir=tmp_path)).has(BACKBONE)
