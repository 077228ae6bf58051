"""The recipes on a few real clips. Accuracy is measured by `cuewatch train behaviour`, not here."""

import numpy as np
import pytest

import cuewatch
from cuewatch_core.cue_kinds import cue_names
from cuewatch_core.settings import Settings
from cuewatch_services.behaviour.violence_model import load_violence_model
from cuewatch_training.datasets.manifest import load_examples
from cuewatch_training.metrics import fold_of
from cuewatch_training.recipes import Job, run

pytestmark = pytest.mark.slow
BEHAVIOUR_ONLY = dict.fromkeys(set(cue_names()) - {"violence", "anomaly"}, "off")


@pytest.fixture(scope="module")
def few(data):
    """One fight and one normal clip for each fold."""
    examples = [example for example in load_examples(data, "video") if example.source == "scfd"]
    return list({(e.label, fold_of(e.group)): e for e in examples if e.label in ("violence", "normal")}.values())


@pytest.fixture
def job(few, networks, tmp_path):
    rows = "".join(f"{example.path},{example.label},{example.group}\n" for example in few)
    (tmp_path / "manifest.csv").write_text(f"path,label,group\n{rows}")
    return Job(tmp_path, tmp_path / "weights", Settings(), networks, tmp_path, seed=0, force=True)


def test_trained_heads_score_in_a_scan_exactly_as_in_training(job, few, capsys):
    from cuewatch_training.behaviour.clips import add_looks, describe_clip

    run("behaviour", "train", job)
    assert "violence, on groups held out" in capsys.readouterr().out
    model, clip = load_violence_model(job.out / "violence.npz"), describe_clip(few[0], job)
    add_looks(clip, model.movement, job)
    logit = max(logit for _, logit in clip.logit_series(model))
    assert clip.looks
    result = cuewatch.scan(few[0].path, Settings(defaults={"cues": BEHAVIOUR_ONLY}, models={"weights_dir": job.out}))
    assert result.cue_peaks["violence"] == pytest.approx(1 / (1 + np.exp(-logit)), abs=1e-4)


def test_the_sequence_model_trains_resumes_and_scans(job, few):
    run("anomaly-sequence", "train", job)
    first = dict(np.load(job.out / "anomaly_sequence.npz"))
    checkpoints = {path: path.stat().st_mtime_ns for path in job.work_dir.rglob("*.pt")}
    run("anomaly-sequence", "train", job)
    assert checkpoints
    assert checkpoints == {path: path.stat().st_mtime_ns for path in job.work_dir.rglob("*.pt")}
    assert np.array_equal(first["decide.weight"], np.load(job.out / "anomaly_sequence.npz")["decide.weight"])
    settings = Settings(defaults={"cues": BEHAVIOUR_ONLY, "anomaly_model": "sequence"}, models={"weights_dir": job.out})
    assert 0 < cuewatch.scan(few[0].path, settings).cue_peaks["anomaly"] < 1
