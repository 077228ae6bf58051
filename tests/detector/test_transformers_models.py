"""Other transformers detectors, tiny and with random weights: the export must give what transformers itself gives."""

import numpy as np
import pytest

from cuewatch_core.networks.local import LocalNetworks
from cuewatch_core.settings.analysis import DetectorSettings, ModelSettings
from cuewatch_services.detector.finder import detector_specs
from cuewatch_training.export import export_missing
from tests.support.video import scenery

LABELS = {"id2label": {0: "Person", 1: "car"}}


def yolos(transformers):
    sizes = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    return transformers.YolosConfig(**sizes, **LABELS), transformers.YolosImageProcessor()


def rt_detr(transformers):
    backbone = transformers.RTDetrResNetConfig(depths=[1] * 4, hidden_sizes=[16, 32, 32, 32], out_indices=[2, 3, 4])
    sizes = {"encoder_in_channels": [32] * 3, "decoder_layers": 2, "num_queries": 20}
    return transformers.RTDetrV2Config(backbone_config=backbone, **sizes, **LABELS), transformers.RTDetrImageProcessor()


@pytest.mark.slow
@pytest.mark.parametrize("build", [yolos, rt_detr])
def test_a_model_folder_exports_and_agrees_with_transformers(build, tmp_path):
    import torch
    import transformers

    torch.manual_seed(0)
    config, processor = build(transformers)
    model, picture = transformers.AutoModelForObjectDetection.from_config(config), scenery(size_wh=(160, 128))
    inputs = processor(picture, do_resize=False, return_tensors="pt")["pixel_values"]
    with torch.no_grad():
        # Without batch statistics, random weights give every box the same score, and ties fall either way.
        for _ in range(30):
            model.train()(inputs)
        expected = processor.post_process_object_detection(model.eval()(inputs), threshold=0.0)[0]
    for part in (model, processor):
        part.save_pretrained(tmp_path / "model")

    settings = ModelSettings(cache_dir=tmp_path / "store", precision="f32")
    (spec,) = detector_specs(DetectorSettings(model=str(tmp_path / "model"), input_wh=(160, 128)))
    scores, xyxy = LocalNetworks(settings, lambda spec: export_missing([spec], settings)).load(spec)(picture[None])
    best = expected["scores"].argmax()
    assert scores.max() == pytest.approx(expected["scores"][best].item(), abs=0.01)
    assert np.abs(xyxy[0] - expected["boxes"][best].numpy()).max(axis=1).min() < 0.01
