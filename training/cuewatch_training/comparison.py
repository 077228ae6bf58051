"""Decides whether new weights may replace those in use, from what both do with the same labelled cases."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cuewatch_training.datasets.manifest import Example
from cuewatch_training.metrics import auc, mcnemar_p

MIN_CASES, MIN_GROUPS = 20, 3
"""Of each class. Even weights that catch all of 20 events may miss one in seven of the next."""
EVEN_ODDS = 0.5
"""The operating point of a calibrated cue that has no threshold."""
_CHANCE = 0.05
_AUC_TOLERANCE = 0.01


@dataclass(frozen=True)
class Answers:
    """A model's score for each case, and the threshold at which it operates: one for all, or one for each."""

    scores: np.ndarray
    threshold: np.ndarray | float = EVEN_ODDS

    @property
    def alarms(self) -> np.ndarray:
        return self.scores >= self.threshold

    def __getitem__(self, rows: np.ndarray) -> "Answers":
        return Answers(self.scores[rows], np.broadcast_to(self.threshold, self.scores.shape)[rows])


@dataclass(frozen=True)
class Cases:
    truth: np.ndarray
    groups: Sequence[str]
    events: str
    ordinary: str
    """What the two classes are called, such as "videos labelled 'fall'"."""

    def lack(self) -> str | None:
        """What more it would take to tell better weights from worse."""
        wants = []
        for name, rows in ((self.events, self.truth), (self.ordinary, ~self.truth)):
            count, groups = int(rows.sum()), len(set(np.array(self.groups)[rows]))
            if count < MIN_CASES or groups < MIN_GROUPS:
                wants.append(f"{MIN_CASES} {name} from {MIN_GROUPS} groups (there are {count} from {groups})")
        return f"there is too little data to tell: it takes {' and '.join(wants)}" if wants else None

    def figures(self, answers: Answers) -> dict[str, float]:
        ranking = auc(self.truth, np.nan_to_num(answers.scores))
        return {
            "events": int(self.truth.sum()),
            "detected": int(answers.alarms[self.truth].sum()),
            "ordinary": int((~self.truth).sum()),
            "false_alarms": int(answers.alarms[~self.truth].sum()),
        } | ({} if np.isnan(ranking) else {"auc": round(ranking, 3)})


@dataclass(frozen=True)
class Candidate:
    """What a recipe returns for each weights file that it wrote."""

    file_name: str
    cases: Cases
    held_out: Answers | None
    """From models that did not see the case's group. None if the data allows no such split."""
    answers_of: Callable[[Path], Answers]
    """Reads any file of this kind, and judges the same cases as the product would."""
    thresholds: dict[str, float]
    """Those in the file. A model with none only adds context, or ranks."""
    learned_from: Sequence[Example | Path]
    named: Path | None = None
    """The model in use, if a setting of its own names it."""


@dataclass(frozen=True)
class Comparison:
    lines: list[str]
    figures: dict[str, dict[str, float]]
    objection: str | None


def compare(candidate: Candidate, written: Path, old: Mapping[Path, Answers]) -> Comparison:
    """The held-out answers come from the folds' models, so the file that would be installed is tried as well."""
    cases, final = candidate.cases, candidate.answers_of(written)
    new = {"held out": candidate.held_out} if candidate.held_out else {}
    if final is not candidate.held_out:
        new["as written"] = final
    lines = [f"{candidate.file_name}, on {cases.events} against {cases.ordinary}:"]
    lines += [_line(f"new, {title}", cases, answers) for title, answers in new.items()]
    lines += [f"{_line('in use', cases, answers)}  ({path})" for path, answers in old.items()]
    faults = [
        None if np.isfinite(final.scores).all() else "the new weights give scores that are not numbers",
        *(_worse(candidate, ours, theirs) for ours in new.values() for theirs in old.values()),
        None if final.alarms[cases.truth].any() or not candidate.thresholds else "the new weights detect nothing",
    ]
    lack = cases.lack() or (None if candidate.held_out else "all groups fall in one fold, so none can be held out")
    objection = "; and ".join(filter(None, [next(filter(None, faults), None), lack if old else None]))
    figures = {title: cases.figures(answers) for title, answers in new.items()}
    return Comparison(lines, figures, objection or None)


def _line(title: str, cases: Cases, answers: Answers) -> str:
    figures = cases.figures(answers)
    counts = "{detected} of {events} detected, {false_alarms} false alarms in {ordinary}".format_map(figures)
    return f"  {title + ':':<17}{counts}" + (f", AUC {figures['auc']:.3f}" if "auc" in figures else "")


def _worse(candidate: Candidate, new: Answers, old: Answers) -> str | None:
    truth, ours, theirs = candidate.cases.truth, candidate.cases.figures(new), candidate.cases.figures(old)
    gained, added = (ours[name] - theirs[name] for name in ("detected", "false_alarms"))
    if candidate.thresholds:
        # Nothing pays for a missed danger. Clearly more detections pay for as many false alarms as chance explains.
        gain_p, rise_p = (mcnemar_p(new.alarms[rows], old.alarms[rows]) for rows in (truth, ~truth))
        is_worse = gained < 0 or (added > 0 and not gain_p < _CHANCE <= rise_p)
    else:
        is_worse = gained * ours["ordinary"] < added * ours["events"]
    if is_worse:
        return (
            f"the new weights are worse: they detect {ours['detected']} with {ours['false_alarms']} false alarms, "
            f"and those in use {theirs['detected']} with {theirs['false_alarms']}"
        )
    if not gained and not added and ours.get("auc", 0) < theirs.get("auc", 0) - _AUC_TOLERANCE:
        return f"the new weights are worse: their AUC is {ours['auc']:.3f}, against {theirs['auc']:.3f} in use"
    return None
