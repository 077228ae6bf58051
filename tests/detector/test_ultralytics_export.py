import numpy as np
import pytest

from cuewatch_core.errors import ModelError
from cuewatch_core.networks.local import LocalNetworks
from cuewatch_core.settings.analysis import DetectorSettings, ModelSettings
from cuewatch_services.detector.finder import detector_specs
from cuewatch_training.export import export_missing
from cuewatch_training.ultralytics_extra import import_ultralytics
from tests.support.video import scenery

pytestmark = pytest.mark.slow
SIZE_WH = (128, 96)


def saved_yolo(folder, design, *, fused=False):
    """Random weights, with normalisation fitted to a picture so that the outputs depend on the input."""
    import torch

    torch.manual_seed(0)
    yolo = import_ultralytics("This test").YOLO(design)
    for layer in yolo.model.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.constant_(layer.weight, 0.3)
    with torch.no_grad():
        yolo.model.train()(as_tensor(np.stack([scenery(seed, SIZE_WH) for seed in range(4)])))
    yolo.model.eval()
    if fused:
        yolo.model.end2end = True
        yolo.model.fuse(verbose=False)
    torch.save({"model": yolo.model}, folder / "yolo.pt")
    return yolo.model, folder / "yolo.pt"


def as_tensor(pictures):
    import torch

    return torch.from_numpy(pictures).permute(0, 3, 1, 2) / 255


def exported(path, size_wh=SIZE_WH):
    settings = ModelSettings(cache_dir=path.parent / "models", precision="f32")
    networks = LocalNetworks(settings, lambda spec: export_missing([spec], settings))
    return networks.load(*detector_specs(DetectorSettings(model=str(path), input_wh=size_wh)))


@pytest.mark.parametrize(
    ("design", "fused"),
    [("yolo11n.yaml", False), ("yolo12n.yaml", False), ("yolo26n.yaml", False), ("yolo26n.yaml", True)],
)
def test_the_export_finds_what_ultralytics_finds(tmp_path, design, fused):
    model, path = saved_yolo(tmp_path, design, fused=fused)
    picture = scenery(0, SIZE_WH)[None]
    scores, xyxy = (output[0] for output in exported(path)(picture))
    assert scores.shape == (len(xyxy), 80)
    pixels = xyxy * np.tile(SIZE_WH, 2)

    model.end2end = fused
    expected = model(as_tensor(picture))[0][0].detach().numpy()
    if fused:
        *box, score, kind = expected[0]
        row = np.abs(pixels - box).max(axis=1).argmin()
        np.testing.assert_allclose(pixels[row], box, atol=0.2)
        assert scores[row, int(kind)] == pytest.approx(score, rel=0.02)
    else:
        np.testing.assert_allclose((pixels[:, :2] + pixels[:, 2:]) / 2, expected[:2].T, atol=0.2)
        np.testing.assert_allclose(pixels[:, 2:] - pixels[:, :2], expected[2:4].T, atol=0.2)
        np.testing.assert_allclose(scores, expected[4:].T, rtol=0.02)


def test_a_size_that_yolo_cannot_take_is_refused(tmp_path):
    with pytest.raises(ModelError, match="multiples of 32"):
        exported(saved_yolo(tmp_path, "yolo11n.yaml")[1], (100, 96))


def test_a_file_that_holds_no_weights_is_refused(tmp_path):
    (tmp_path / "notes.pt").write_text("not weights")
    with pytest.raises(ModelError, match=r"notes\.pt"):
        exported(tmp_path / "notes.pt")
