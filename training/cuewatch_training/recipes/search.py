"""Measures search: of each query's five best matches, the share that lie in files which are listed as showing it."""

import csv
from fnmatch import fnmatchcase
from pathlib import Path
from statistics import fmean
from threading import Event

from cuewatch_core.cores import analysis_workers
from cuewatch_core.errors import InputError
from cuewatch_core.search import checked_text
from cuewatch_services.pipeline.runtime import open_pretrained
from cuewatch_services.search.files import searched_files
from cuewatch_services.search.queries import SEARCH_NETWORKS, QueryEncoder
from cuewatch_services.second_look.backbone import BACKBONE
from cuewatch_training import datasets
from cuewatch_training.datasets.manifest import Example, load_examples
from cuewatch_training.recipes import Job

QUERIES_FILE = "search_queries.csv"
_TOP = 5
_GENERATED = "synthetic-bed"


def evaluate(job: Job) -> None:
    examples = [one for one in load_examples(job.data, "video") if one.source != _GENERATED]
    relevant = _relevant(job.data, examples)
    # The job's networks would remember each answer a second time, beside the index.
    networks = open_pretrained(job.settings, SEARCH_NETWORKS, analysis_workers())
    encoder, sources, report = QueryEncoder(networks), [str(one.path) for one in examples], {}
    with searched_files(job.work_dir / "search" / BACKBONE.name, job.settings.defaults, sources, []) as files:
        files.update(networks, lambda source, share: None, Event())
        if files.failures:
            raise InputError(next(iter(files.failures.values())))
        for text, right in relevant.items():
            matches = files.matches(encoder.query(text), _TOP)
            report[text] = [match.model_dump() | {"right": match.source in right} for match in matches]
    precisions = {text: sum(match["right"] for match in matches) / _TOP for text, matches in report.items()}
    print(*(f"{precision:.1f}  {text}" for text, precision in precisions.items()), sep="\n")
    print(f"Precision at {_TOP}: {fmean(precisions.values()):.2f}, over {len(report)} queries and {len(sources)} files")
    job.write_report("search", {f"precision_at_{_TOP}": fmean(precisions.values()), "queries": report})


def _relevant(data: Path, examples: list[Example]) -> dict[str, set[str]]:
    """From the queries beside the data, or else from ours."""
    own = (data if data.is_dir() else data.parent) / QUERIES_FILE
    file = own if own.is_file() else Path(datasets.__file__).with_name(QUERIES_FILE)
    try:
        rows = csv.DictReader(file.read_text(encoding="utf-8-sig").splitlines())
        patterns = {checked_text(row["query"]): row["relevant"].split() for row in rows}
    except (OSError, ValueError, KeyError, AttributeError, csv.Error, InputError):
        patterns = {}
    if not patterns:
        raise InputError(f"{file}: expected UTF-8 rows, with the columns `query` and `relevant` filled in")
    relevant = {
        text: {str(one.path) for one in examples if any(_is_named(one, pattern) for pattern in its)}
        for text, its in patterns.items()
    }
    if unanswered := [text for text, right in relevant.items() if not right]:
        raise InputError(f"{data}: no file is listed as showing '{unanswered[0]}'. List your own queries in {own}")
    return relevant


def _is_named(example: Example, pattern: str) -> bool:
    by_path = fnmatchcase(example.path.absolute().as_posix(), f"*/{pattern}")
    return by_path or pattern in (f"label:{example.label}", f"group:{example.group}")
