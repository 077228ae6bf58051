import numpy as np
import pytest

from cuewatch_core.cue_service import CueService
from cuewatch_core.errors import InputError
from cuewatch_core.messages import Frame, Regions
from cuewatch_core.objects import Objects
from cuewatch_core.pictures import size_of
from cuewatch_core.settings import Rules, Settings
from cuewatch_services.pipeline.wiring import camera_config, readers_of
from cuewatch_services.pose_fusion.layers import dcnn_logits, layers_in, resnet_logits
from cuewatch_training.datasets.fer2013 import SPLITS, load_faces
from cuewatch_training.recipes import Job, run

HEADER, GREY = "emotion,pixels,Usage\n", " ".join(["9"] * 48 * 48)


def cues_of(networks, portrait, rules):
    service = CueService("pose-fusion", readers_of("pose-fusion"), networks)
    list(service.handle(camera_config("hall", rules)))
    xyxy = portrait.xyxy_px / np.tile(size_of(portrait.rgb), 2)
    person = Objects(xyxy[None], np.ones(1), np.array(["person"]), np.array([1]))
    (report,) = service.handle(Regions(Frame("hall", 0.0, portrait.rgb, closes_step=True, still=True), person, True))
    return {cue.name: cue for cue in report.cues}


def test_expression_is_off_until_asked_for_and_then_points_at_nobody(networks, portraits):
    largest = sorted(portraits, key=lambda one: -one.length_px)[:5]
    assert set(cues_of(networks, largest[0], Rules())) == {"fall", "posture", "face"}
    cues = [cues_of(networks, one, Rules(cues={"expression": "on"}))["expression"] for one in largest]
    assert any(0 < cue.score < 1 for cue in cues)
    assert not any(cue.sightings or cue.detail or cue.threshold for cue in cues)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no row has the Usage 'Training'"),
        (f"{HEADER}3,{GREY},Training", "no row has the Usage 'PublicTest'"),
        (f"{HEADER}3,{GREY},Training\n-1,{GREY},Training", "face 2"),
        (f"{HEADER}3,1 2 3,Training", "face 1"),
        (f"{HEADER}3,{GREY}00,Training", "face 1"),
        ("path,label\na,b", "expected the columns"),
    ],
    ids=["empty", "no test split", "unknown emotion", "too few pixels", "too bright", "another table"],
)
def test_a_bad_data_set_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "fer2013.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_faces(tmp_path)


@pytest.mark.slow
def test_the_service_computes_what_torch_does():
    import torch

    from cuewatch_training.convolutional import dcnn, layer_arrays

    torch.manual_seed(0)
    network, faces = dcnn(1, (8, 8, 16, 16, 24, 24), expansion=2, classes=7), torch.randn(8, 1, 48, 48)
    with torch.no_grad():
        for _ in range(40):
            network(faces)
        wanted = network.eval()(faces).flatten(1).numpy()
    assert wanted.std(axis=0).mean() > 0.01
    ours = dcnn_logits(layers_in(layer_arrays(network)), faces.permute(0, 2, 3, 1).numpy())
    assert ours == pytest.approx(wanted, abs=0.002)


@pytest.mark.slow
def test_the_shipped_design_computes_in_numpy_what_it_does_in_torch():
    import torch

    from cuewatch_training.convolutional import layer_arrays
    from cuewatch_training.face_network import face_network

    torch.manual_seed(0)
    network, faces = face_network().eval(), torch.randn(2, 1, 96, 96)
    with torch.no_grad():
        wanted = network(faces).flatten(1).numpy()
    ours = resnet_logits(layers_in(layer_arrays(network)), faces.permute(0, 2, 3, 1).numpy())
    assert ours == pytest.approx(wanted, abs=0.002)
    assert np.ptp(wanted) > 0.05


@pytest.mark.slow
def test_training_twice_writes_the_same_weights(networks, tmp_path):
    random = np.random.default_rng(0)
    rows = [f"{n},{' '.join(map(str, random.integers(256, size=48 * 48)))},{use}" for use in SPLITS for n in range(7)]
    (tmp_path / "fer2013.csv").write_text(HEADER + "\n".join(rows))
    kernels = []
    for out in (tmp_path / "first", tmp_path / "second"):
        run("expression", "train", Job(tmp_path, out, Settings(), networks, tmp_path, seed=0, force=True))
        kernels.append(np.load(out / "expression.npz")["kernel0"])
    assert np.array_equal(*kernels)
