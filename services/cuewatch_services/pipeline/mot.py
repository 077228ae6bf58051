"""Writes person tracks in MOTChallenge format, for every picture of the source."""

from typing import TextIO

import numpy as np

from cuewatch_core.messages import Message, Regions
from cuewatch_core.objects import Objects


class MotWriter:
    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._number = 0
        self._persons = Objects()

    def hear(self, message: Message) -> None:
        if not isinstance(message, Regions) or message.frame.number <= self._number:
            return
        number, persons, size_wh = message.frame.number, message.tracks.persons, message.frame.source_wh
        # Pictures between two samples get boxes between theirs; a track that has gone stays where it was.
        ahead = dict(zip(persons.track_ids, persons.xyxy, strict=True))
        starts = self._persons.xyxy
        ends = np.reshape([ahead.get(*track) for track in zip(self._persons.track_ids, starts, strict=True)], (-1, 4))
        for between in range(self._number + 1, number):
            share = (between - self._number) / (number - self._number)
            self._write(between, self._persons, starts + share * (ends - starts), size_wh)
        self._write(number, persons, persons.xyxy, size_wh)
        self._number, self._persons = number, persons

    def _write(self, number: int, persons: Objects, xyxy: np.ndarray, size_wh: tuple[int, int]) -> None:
        rows = zip(persons.track_ids, xyxy * np.tile(size_wh, 2), persons.scores, strict=True)
        for track_id, (x1, y1, x2, y2), score in rows:
            box = f"{x1:.1f},{y1:.1f},{x2 - x1:.1f},{y2 - y1:.1f}"
            self._file.write(f"{number},{track_id},{box},{score:.3f},-1,-1,-1\n")
