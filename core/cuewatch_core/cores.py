"""How the cores that this process may use are shared out."""

from functools import cache

import joblib

# Past this, threads mostly wait for the interpreter's lock. More cameras than they can serve need more processes.
_MOST_WORKERS = 4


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
