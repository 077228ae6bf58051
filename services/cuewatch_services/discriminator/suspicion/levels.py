"""Suspicion's levels, how long each has held, and which way the score is going."""

import math
from dataclasses import dataclass, field

from cuewatch_core.v1 import cues_pb2

SUSPICIOUS, ALERT = 0.3, 0.6
_LEVELS = {
    "uncertain": cues_pb2.SUSPICION_LEVEL_UNCERTAIN,
    "suspicious": cues_pb2.SUSPICION_LEVEL_SUSPICIOUS,
    "alert": cues_pb2.SUSPICION_LEVEL_ALERT,
}
_KEPT_SPANS = 4
_AVERAGE_S = 10.0
_NOTABLE_TREND = 0.03


@dataclass
class Progression:
    spans: list[tuple[str, float, float]] = field(default_factory=list)
    """(level, start, end), oldest first."""
    average: float = 0.0
    trend: float = 0.0

    def add(self, time_s: float, score: float) -> None:
        level = "alert" if score >= ALERT else "suspicious" if score >= SUSPICIOUS else "uncertain"
        previous, start_s, end_s = self.spans.pop() if self.spans else (level, time_s, time_s)
        self.spans.append((previous, start_s, time_s))
        if level != previous:
            self.spans = [*self.spans, (level, time_s, time_s)][-_KEPT_SPANS:]
        self.trend = (score - self.average) * math.exp((end_s - time_s) / _AVERAGE_S)
        self.average = score - self.trend

    def in_words(self) -> str:
        direction = "steady" if abs(self.trend) < _NOTABLE_TREND else "rising" if self.trend > 0 else "falling"
        return f"{self.spans[-1][0]}, {direction}"

    def messages(self) -> list[cues_pb2.SuspicionSpan]:
        return [cues_pb2.SuspicionSpan(level=_LEVELS[level], start_s=a, end_s=b) for level, a, b in self.spans]
