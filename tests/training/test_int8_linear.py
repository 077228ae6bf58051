import numpy as np
import pytest

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("is_activated", [False, True])
def test_an_exported_layer_keeps_its_answers_though_one_channel_dwarfs_the_rest(tmp_path, is_activated):
    import torch

    from cuewatch_core.networks.compiling import compile_model
    from cuewatch_core.networks.store import MODEL_FILE
    from cuewatch_training.export.conversion import save_trained
    from cuewatch_training.export.int8_linear import Int8Linear

    torch.manual_seed(0)
    exact, values = torch.nn.Linear(256, 256), torch.randn(1, 500, 256)
    values = torch.nn.functional.gelu(values) if is_activated else values
    values[..., 7] = 20 * values[..., 7].abs()
    ranges = torch.cat([values.amin(dim=1), values.amax(dim=1), values.mean(dim=1)]).numpy()
    save_trained(Int8Linear(exact, ranges), tmp_path, values)
    answers = compile_model(tmp_path / MODEL_FILE, {})([values.numpy()])[0]
    wanted = exact(values).detach().numpy()
    assert np.abs(answers - wanted).mean() < 0.03 * wanted.std()
    assert (tmp_path / MODEL_FILE).stat().st_size < 1.3 * 256 * 256
