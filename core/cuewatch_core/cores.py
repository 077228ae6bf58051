"""How the cores that this process may use are shared out."""

import os
import sys
import threading
from functools import cache

import joblib

# Past this, threads mostly wait for the interpreter's lock. More cameras than they can serve need more processes.
_MOST_WORKERS = 4
DECODING, CONVERTING = 5, 10
"""The niceness of threads that feed analysis or keep its evidence, and of those that only serve a viewer."""


@cache
def usable_cores() -> int:
    """Within the container's quota, which the libraries' own counts ignore."""
    return int(joblib.cpu_count())


def analysis_workers() -> int:
    """Threads that analyse different cameras at once."""
    return min(usable_cores(), _MOST_WORKERS)


def inference_threads() -> int:
    """An inference on two threads costs a fifth more than on one, so only cores that no worker could use are spent."""
    return usable_cores() // analysis_workers()


def yield_to_analysis(niceness: int) -> None:
    """Lowers this thread's priority, which cannot be undone. Only Linux gives each thread one."""
    if sys.platform == "linux":
        thread = threading.get_native_id()
        os.setpriority(os.PRIO_PROCESS, thread, max(niceness, os.getpriority(os.PRIO_PROCESS, thread)))
