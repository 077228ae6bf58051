"""The discriminator's transformer, with weights that ask for it."""

import numpy as np
import onnxruntime
import pytest

from cuewatch_cluster.fusion import cluster_fusion, fusion_networks
from cuewatch_cluster.local import servers
from cuewatch_cluster.local.program import HOST, free_port
from cuewatch_cluster.repository import write_model
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.networks.store import SHIPPED_WEIGHTS
from cuewatch_core.settings import Settings
from cuewatch_services.discriminator.fad import fad
from cuewatch_services.discriminator.models import FUSION_FILE, IN_USE, read_weights
from cuewatch_services.pipeline.runtime import export_missing, open_networks
from tests.cluster.support import TOOLS, metrics, total

pytestmark = pytest.mark.slow
WEIGHTS = read_weights(SHIPPED_WEIGHTS / FUSION_FILE)
RANDOM = np.random.default_rng(0)
TOKENS = RANDOM.random((40, len(cue_names()), 2)) * (RANDOM.random((40, len(cue_names()), 1)) < 0.15)
TOKENS[:, 3] = 0


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fusion")
    np.savez(folder / FUSION_FILE, **WEIGHTS | {IN_USE: np.array(True)})
    return Settings(models={"weights_dir": folder, "cache_dir": folder}, cluster={"triton": f"{HOST}:{free_port()}"})


@pytest.fixture(scope="module")
def spec(settings):
    (spec,) = fusion_networks(open_networks(settings))
    export_missing(settings.models, [spec])
    return spec


def test_it_runs_on_triton_and_gives_the_same_scores_when_triton_is_gone(settings, spec, tmp_path):
    write_model(spec, settings.models, tmp_path / "models", gpu=False)
    port, metrics_port = int(settings.cluster.triton.rpartition(":")[2]), free_port()
    fusion, wanted = cluster_fusion(settings, open_networks(settings)), fad(WEIGHTS, TOKENS)
    with servers.triton(TOOLS, tmp_path, tmp_path / "models", port, metrics_port):
        assert fusion(TOKENS) == pytest.approx(wanted, abs=1e-4) and wanted.std() > 0.01
        assert total(metrics(metrics_port), "nv_inference_count_total") == len(TOKENS)
    assert fusion(TOKENS) == pytest.approx(wanted)


def test_the_gpu_profile_holds_it_too(settings, spec, tmp_path):
    write_model(spec, settings.models, tmp_path, gpu=True)
    session = onnxruntime.InferenceSession(tmp_path / spec.name / "1/model.onnx", providers=["CPUExecutionProvider"])
    scores = fad(WEIGHTS, TOKENS, lambda padded: session.run(None, {"input_0": padded}))
    assert scores == pytest.approx(fad(WEIGHTS, TOKENS), abs=1e-4)
