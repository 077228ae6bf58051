"""`cuewatch train suspicion`: the modulator, put in use only if it clearly beats fixed coefficients."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from cuewatch_core.errors import InputError
from cuewatch_services.discriminator.models import IN_USE, SUSPICION_FILE, read_weights
from cuewatch_services.discriminator.suspicion.levels import ALERT, SUSPICIOUS
from cuewatch_training.comparison import Answers, Candidate, Cases
from cuewatch_training.datasets.labels import NORMAL
from cuewatch_training.fusion.folds import save_weights
from cuewatch_training.metrics import auc, group_interval
from cuewatch_training.recipes import Job
from cuewatch_training.risk.clips import Clip, load_footage
from cuewatch_training.suspicion.concepts import concept_similarity
from cuewatch_training.suspicion.fitting import curve_of, fit, wave_aware_loss
from cuewatch_training.suspicion.modulator import Modulator
from cuewatch_training.suspicion.targets import CURVE_SUFFIX, target_of
from cuewatch_training.suspicion.trace import Trace


@dataclass(frozen=True)
class _Sample:
    clip: Clip
    trace: Trace
    target: torch.Tensor


def train(job: Job) -> list[Candidate]:
    footage, samples = load_footage(job), []
    for clip in footage.clips:
        trace = Trace(clip.reports, footage.rules)
        if len(trace.times_s) and (target := target_of(clip.example, trace.times_s)) is not None:
            samples.append(_Sample(clip, trace, torch.from_numpy(target).float()))
    # Coefficients change nothing in a clip with no action.
    active = [one for one in samples if one.trace.action_names]
    folds = sorted({one.clip.fold for one in active})
    if len(folds) < 2:
        raise InputError(f"{job.data}: actions were found in too few groups to learn from some and test on others")
    similarity = concept_similarity(job.networks)
    by_fold = {
        fold: fit([(one.trace, one.target) for one in active if one.clip.fold != fold], similarity, job.seed)
        for fold in folds
    }
    fixed = _figures(active, [curve_of(one.trace, None) for one in active])
    curves = [curve_of(one.trace, by_fold[one.clip.fold]) for one in active]
    modulated = _figures(active, curves)
    gains = fixed.pop("losses") - modulated.pop("losses")
    gain = group_interval(lambda rows: gains[rows].mean(), [one.clip.example.group for one in active], job.seed)
    in_use = gain[0] > 0 and modulated["normal_alert"] <= fixed["normal_alert"] and not modulated["auc"] < fixed["auc"]

    modulator = fit([(one.trace, one.target) for one in active], similarity, job.seed)
    save_weights(job.out / SUSPICION_FILE, modulator.arrays(), in_use=in_use)
    report = {"fixed": fixed, "modulated": modulated, "loss_gain_interval": gain, "in_use": in_use}
    job.write_report("suspicion", report)
    print(footage.provenance())
    for is_normal, title in ((True, "normal"), (False, "other")):
        part = [one.trace.action_names for one in samples if (one.clip.example.label == NORMAL) == is_normal]
        counts = ", ".join(f"{n} {name}" for name, n in Counter(name for names in part for name in names).most_common())
        print(f"Actions in {sum(map(bool, part))} of {len(part)} {title} clips: {counts or 'none'}")
    for name, figures in (("fixed", fixed), ("modulated", modulated)):
        print(f"{name:<10}", ", ".join(f"{key.replace('_', ' ')} {value:.3g}" for key, value in figures.items()))
    verdict = "in use" if in_use else "not in use"
    print(f"On unseen groups the modulator lowers the loss by {gain[0]:.4f} to {gain[1]:.4f} (95%). It is {verdict}.")
    truth = np.array([one.clip.example.label != NORMAL for one in active])
    cases = Cases(truth, [one.clip.example.group for one in active], "crime videos with actions", "normal ones")

    def answers_of(file: Path) -> Answers:
        arrays = read_weights(file)
        stored = Modulator.of(arrays) if arrays[IN_USE] else None
        return _answers([curve_of(one.trace, stored) for one in active])

    held_out = _answers(curves) if in_use else answers_of(job.out / SUSPICION_FILE)
    examples = [one.clip.example for one in samples]
    curve_files = filter(Path.is_file, (example.path.with_suffix(CURVE_SUFFIX) for example in examples))
    return [Candidate(SUSPICION_FILE, cases, held_out, answers_of, {}, [*examples, *curve_files])]


def _answers(curves: Sequence[torch.Tensor]) -> Answers:
    return Answers(np.array([float(curve.max()) for curve in curves]), SUSPICIOUS)


def _figures(samples: Sequence[_Sample], curves: Sequence[torch.Tensor]) -> dict[str, Any]:
    pairs = list(zip(curves, [one.target for one in samples], strict=True))
    losses, peaks = np.array([wave_aware_loss(*pair) for pair in pairs], float), np.array([c.max() for c in curves])
    normal = np.array([one.clip.example.label == NORMAL for one in samples])
    return {
        "losses": losses,
        "loss": float(losses.mean()),
        "mse": float(np.mean([(curve - target).square().mean() for curve, target in pairs])),
        "auc": auc(~normal, peaks),
        "normal_suspicious": int((peaks[normal] >= SUSPICIOUS).sum()),
        "normal_alert": int((peaks[normal] >= ALERT).sum()),
        "other_suspicious": int((peaks[~normal] >= SUSPICIOUS).sum()),
        "other_alert": int((peaks[~normal] >= ALERT).sum()),
    }
