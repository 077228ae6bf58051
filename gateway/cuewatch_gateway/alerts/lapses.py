"""When a camera's lapses of one cause are worth an alert, and when they are over."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from cuewatch_gateway.store.status import Lapse

WINDOW_S = 900.0
# A camera is flapping after a few lapses that add up to one long one, or after many, however short.
_FEW, _MANY = 3, 5


@dataclass(frozen=True)
class Trouble:
    """One cause's lapses on one camera, judged at one moment."""

    since_s: float
    count: int
    """How many lapses it takes in: more than one if the camera is flapping."""
    is_current: bool
    is_due: bool
    is_over: bool

    @classmethod
    def of(cls, lapses: Sequence[Lapse], patience_s: float, now_s: float) -> Self:
        start_s, end_s = lapses[-1]
        spans = [(first_s, now_s if last_s is None else last_s) for first_s, last_s in lapses]
        recent = [span for span in spans if span[1] >= start_s - WINDOW_S] or spans[-1:]
        total_s = sum(last_s - first_s for first_s, last_s in recent)
        flaps = len(recent) >= _MANY or (len(recent) >= _FEW and total_s >= patience_s)
        calm_s = patience_s
        if flaps:
            # It is not back until it has held for clearly longer than it did between its lapses.
            calm_s = max(calm_s, *(2 * (later[0] - earlier[1]) for earlier, later in pairwise(recent)))
        is_over = end_s is not None and now_s - end_s >= calm_s
        is_due = not is_over and (flaps or (end_s is None and now_s - start_s >= patience_s))
        since_s, count = (recent[0][0], len(recent)) if flaps else (start_s, 1)
        return cls(since_s, count, end_s is None, is_due, is_over)
