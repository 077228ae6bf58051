"""Times jobs of the usual size and of ten times it, to see that time and memory grow no faster than the job.

python -m benchmarks.tenfold out/vtest.avi [JOB...] [--way WAY]...

The command includes its start-up and its report. The other ways have their models loaded, and
REST and gRPC send one file at a time.
"""

import os
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.tenfold import cluster, embedded
from benchmarks.tenfold.jobs import JOBS, Case
from cuewatch_cluster.local.system import scratch_folder

EMBEDDED = {"cli": embedded.command, "python": embedded.python, "rest": embedded.rest}
CLUSTER = {"grpc": cluster.calls, "kafka": cluster.camera}


def results(jobs: Sequence[Sequence[Case]], ways: Sequence[str], folder: Path) -> Iterator[tuple[str, str]]:
    for way in filter(EMBEDDED.__contains__, ways):
        yield from ((way, line) for cases in jobs for line in EMBEDDED[way](cases, folder))
    if not (in_cluster := [way for way in ways if way not in EMBEDDED]):
        return
    for _, alike in groupby((case for cases in jobs for case in cases), lambda case: case.detector):
        with cluster.cluster(cases := list(alike), folder) as system:
            for way in in_cluster:
                yield from ((way, line) for case in cases for line in CLUSTER[way](system, case))


def main(
    sample: Path, jobs: Annotated[list[str] | None, typer.Argument()] = None, way: list[str] | None = None
) -> None:
    os.environ["PATH"] = f"{cluster.TOOLS / 'bin'}{os.pathsep}{os.environ['PATH']}"
    with scratch_folder() as folder:
        cases = [list(JOBS[name](sample, folder)) for name in jobs or JOBS]
        for name, line in results(cases, way or [*EMBEDDED, *CLUSTER], folder):
            print(f"{name}, {line}", flush=True)


if __name__ == "__main__":
    typer.run(main)
