"""Tells people from posters, statues and tripods: a person has arrived, or has moved since.

What is known is kept by place and not by track, because a passer-by can take a poster's track id, or leave theirs.
"""

import math
from collections import deque
from dataclasses import dataclass
from functools import cache, cached_property

import cv2
import numpy as np

from cuewatch_core.change import changed
from cuewatch_core.objects import PERSON, Objects, areas, intersections, iou
from cuewatch_core.pictures import fitted_wh, resized, size_of, to_pixels

_VIEW_SIDE = 128
# Shares of a figure's box that have changed.
_STIRRED, _SAME_LOOK, _MUCH = 0.012, 0.03, 0.2
_RESTLESS_DETECTIONS = 4
# A flag or a branch can stir a poster, whose incident would then hide every real one in its zone.
_STIRRING_COUNTS_S = 300.0
_SAME_PLACE = 0.5
_REFRESH_S = 30.0
_EARLIER_EVERY_S = 5.0
# Each holds on to a picture.
_MAX_PLACES = 24
_RESTED_MEMORY_S = 3600.0


@dataclass(frozen=True, eq=False)
class _Snapshot:
    time_s: float
    rgb: np.ndarray
    tracks: Objects
    after_gap: bool

    @cached_property
    def grey(self) -> np.ndarray:
        return cv2.cvtColor(resized(self.rgb, (256, 192)), cv2.COLOR_RGB2GRAY).astype(np.float32)

    @cached_property
    def light(self) -> np.ndarray:
        """Brightness and colourfulness, as logarithms."""
        coarse = self.rgb[::24, ::24]
        return np.log([np.median(coarse) + 8, np.ptp(coarse, axis=2).mean() + 3])

    def is_lit_like(self, other: "_Snapshot") -> bool:
        return self.rgb.shape == other.rgb.shape and bool((np.abs(self.light - other.light) < (0.35, 0.5)).all())


@dataclass(eq=False)
class _Fixture:
    """A place with a figure that was not seen to come there, and how it looked."""

    xyxy: np.ndarray
    snapshot: _Snapshot
    track_id: int
    """In that snapshot."""
    first_s: float
    seen_s: float
    confirmations: int = 0
    stirrings: int = 0
    restless: int = 0
    stirred_s: float = -math.inf

    def weigh(self, change: "_Change", now: _Snapshot, track_id: int) -> bool:
        """Returns whether to compare with this snapshot from now on."""
        self.restless = self.restless + 1 if change.unexplained >= _MUCH else 0
        is_hidden = self._is_hidden(now, track_id)
        was_hidden = self._is_hidden(self.snapshot, self.track_id)
        # Arms and bags stick out of a passer-by's box.
        if change.own >= _STIRRED * (4 if is_hidden or was_hidden else 1) or self.restless >= _RESTLESS_DETECTIONS:
            self.stirrings, self.stirred_s = self.stirrings + 1, now.time_s
            return self.stirrings >= 2 or not self.confirmations
        if change.unexplained >= _SAME_LOOK:
            return False
        if self.stirrings == 1 and self.confirmations and change.whole < _STIRRED:
            # It is exactly as it was: the detector had taken a passer-by for the figure.
            self.stirrings, self.stirred_s = 0, -math.inf
        self.confirmations += not self.stirrings
        is_old = now.time_s - self.snapshot.time_s >= _REFRESH_S
        return (is_old or was_hidden) and not is_hidden

    def _is_hidden(self, snapshot: _Snapshot, track_id: int) -> bool:
        return bool(intersections(self.xyxy[None], _others(snapshot, track_id, self.xyxy)).any())


@dataclass(frozen=True)
class _Change:
    """Shares of a box."""

    whole: float = 0.0
    unexplained: float = 0.0
    """Outside everyone else's boxes."""
    own: float = 0.0
    """Of that, what neither touches anyone else nor goes on around the box, as a shadow or a lorry would."""


class StaticFigureFilter:
    def __init__(self) -> None:
        self.motionless = frozenset[int]()
        """Track ids."""
        self.newcomers = frozenset[int]()
        """Those of them that have been seen only once."""
        self._alive: set[int] = set()
        self._arrived: set[int] = set()
        """Those of the living that have changed place."""
        self._fixtures: list[_Fixture] = []
        self._rested: dict[int, tuple[np.ndarray, float]] = {}
        """Where living tracks last stood still, and when."""
        self._earlier: deque[_Snapshot] = deque(maxlen=3)
        self._previous: _Snapshot | None = None
        self._shifts: dict[_Snapshot, np.ndarray] = {}

    def observe(
        self, rgb: np.ndarray, detected: Objects, lost: Objects, time_s: float, *, after_gap: bool = False
    ) -> None:
        """Call it after each detection. `after_gap` says that the picture before is too old to follow people from."""
        now = _Snapshot(time_s, rgb, Objects.joined([detected, lost]), after_gap)
        self._shifts = {}
        self._alive &= set(now.tracks.track_ids.tolist())
        self._arrived &= self._alive
        persons = detected.persons
        for xyxy, track_id in zip(persons.xyxy, persons.track_ids.tolist(), strict=True):
            if (xyxy[2:] > xyxy[:2]).all():
                self._judge(now, xyxy, track_id)
        self.motionless = frozenset(now.tracks.persons.track_ids.tolist()) - self._alive
        self.newcomers = frozenset(one.track_id for one in self._fixtures if one.first_s == time_s)
        self._forget(now)
        if not self._earlier or time_s - self._earlier[-1].time_s >= _EARLIER_EVERY_S:
            self._earlier.append(now)
        self._previous = now

    def _judge(self, now: _Snapshot, xyxy: np.ndarray, track_id: int) -> None:
        before = self._previous
        before_xyxy = before.tracks.xyxy[before.tracks.track_ids == track_id] if before else np.zeros((0, 4))
        fixture = self._fixture_at(xyxy)
        if fixture:
            self._compare(fixture, now, xyxy, track_id)
        elif track_id in self._alive or self._has_come(now, xyxy, track_id, has_left_a_place=len(before_xyxy) > 0):
            self._arrived.add(track_id)
        else:
            self._fixtures.append(_Fixture(xyxy, now, track_id, now.time_s, now.time_s))
        if track_id in self._arrived or (fixture and now.time_s - fixture.stirred_s <= _STIRRING_COUNTS_S):
            self._alive.add(track_id)
        else:
            self._alive.discard(track_id)
        self._rested.pop(track_id, None)
        if track_id in self._arrived and (iou(xyxy[None], before_xyxy) > 0.6).any():
            self._rested[track_id] = xyxy, now.time_s

    def _fixture_at(self, xyxy: np.ndarray) -> _Fixture | None:
        if not self._fixtures:
            return None
        places = np.array([fixture.xyxy for fixture in self._fixtures])
        overlaps = iou(xyxy[None], places)[0]
        # A passer-by who hides half of a poster shrinks its box.
        is_part = (intersections(xyxy[None], places)[0] > 0.85 * areas(xyxy[None])) & (overlaps > 0.25)
        best = int((overlaps + 0.25 * is_part).argmax())
        return self._fixtures[best] if overlaps[best] >= _SAME_PLACE or is_part[best] else None

    def _compare(self, fixture: _Fixture, now: _Snapshot, xyxy: np.ndarray, track_id: int) -> None:
        if fixture.stirrings >= 2 and now.time_s - fixture.stirred_s < _REFRESH_S:
            # Plainly alive, as people at their desks are, so the comparison can wait.
            fixture.seen_s = fixture.seen_s if track_id in self._arrived else now.time_s
            return
        is_renewed = not now.is_lit_like(fixture.snapshot)
        if not is_renewed and fixture.snapshot is not now:
            both = np.hstack([np.minimum(xyxy, fixture.xyxy)[:2], np.maximum(xyxy, fixture.xyxy)[2:]])
            change = self._change(fixture.snapshot, fixture.track_id, now, track_id, both)
            if change.whole < _SAME_LOOK and change.own < _STIRRED:
                self._arrived.discard(track_id)
            elif track_id in self._arrived:
                return
            is_renewed = fixture.weigh(change, now, track_id)
        if track_id not in self._arrived:
            fixture.seen_s = now.time_s
            if is_renewed:
                fixture.snapshot, fixture.track_id = now, track_id

    def _has_come(self, now: _Snapshot, xyxy: np.ndarray, track_id: int, *, has_left_a_place: bool) -> bool:
        places = np.array([place for place, _ in self._rested.values()]).reshape(-1, 4)
        if (iou(xyxy[None], places) >= _SAME_PLACE).any():
            return True
        if has_left_a_place and self._previous and now.is_lit_like(self._previous):
            return self._change(self._previous, track_id, now, track_id, xyxy).whole >= _MUCH / 2
        earlier = [snapshot for snapshot in list(self._earlier)[:2] if now.is_lit_like(snapshot)]
        change_since = cache(lambda snapshot: self._change(snapshot, 0, now, track_id, xyxy))
        if earlier and all(change_since(snapshot).own >= _MUCH / 2 for snapshot in earlier):
            return True
        if not (now.after_gap and self._previous and now.is_lit_like(self._previous)):
            return False
        # A walker is a stranger in each picture, on a path that others have used, and there is no second chance.
        changes = [change_since(snapshot) for snapshot in (*earlier, self._previous)]
        return all(one.whole >= _MUCH / 2 for one in changes) and any(one.unexplained >= _MUCH / 2 for one in changes)

    def _forget(self, now: _Snapshot) -> None:
        """Whoever has walked off leaves a place that was never confirmed."""
        staying = set(now.tracks.track_ids.tolist()) - self._arrived
        seen = [one for one in self._fixtures if one.seen_s == now.time_s]
        unseen = [one for one in self._fixtures if one.seen_s < now.time_s]
        kept = [one for one in unseen if one.confirmations or one.track_id in staying]
        kept.sort(key=lambda one: -one.seen_s)
        self._fixtures = seen + kept[:_MAX_PLACES]
        recent = [item for item in self._rested.items() if now.time_s - item[1][1] <= _RESTED_MEMORY_S]
        self._rested = dict(recent[-_MAX_PLACES:])

    def _change(self, then: _Snapshot, then_id: int, now: _Snapshot, now_id: int, xyxy: np.ndarray) -> _Change:
        size_wh = np.array(size_of(now.rgb))
        box = to_pixels(xyxy, now.rgb)
        reach = 0.3 * math.sqrt(np.prod(box[2:] - box[:2])) + 4
        x1, y1, x2, y2 = window = (box + reach * np.array([-1, -1, 1, 1])).clip(0, np.tile(size_wh, 2)).astype(int)
        view_wh = fitted_wh((x2 - x1, y2 - y1), _VIEW_SIDE)
        present = resized(now.rgb[y1:y2, x1:x2], view_wh)

        def covered(boxes_xyxy: np.ndarray, growth: float) -> np.ndarray:
            mask = np.zeros(view_wh[::-1], bool)
            boxes = (to_pixels(boxes_xyxy, now.rgb) - np.tile(window[:2], 2)) * view_wh[0] / (x2 - x1)
            margins = growth * np.sqrt(areas(boxes))[:, None] * np.array([-1, -1, 1, 1])
            for left, top, right, bottom in (boxes + margins).round().clip(0).astype(int):
                mask[top:bottom, left:right] = True
            return mask

        inside = covered(xyxy[None], 0.05)
        area = max(int(inside.sum()), 1)
        differs = changed(resized(then.rgb[y1:y2, x1:x2], view_wh), present)
        if np.count_nonzero(differs & inside) < _STIRRED * area:
            return _Change()
        # A camera that shakes moves every edge.
        if then not in self._shifts:
            self._shifts[then] = np.array(cv2.phaseCorrelate(now.grey.copy(), then.grey.copy())[0]) / (256, 192)
        centre = (window[:2] + window[2:] - 1) / 2 + self._shifts[then] * size_wh
        stabilised = cv2.getRectSubPix(then.rgb, (x2 - x1, y2 - y1), tuple(centre.clip(0, size_wh - 1)))
        differs &= changed(resized(stabilised, view_wh), present)
        others = covered(np.vstack([_others(then, then_id, xyxy), _others(now, now_id, xyxy)]), 0.15)
        unexplained, around = differs & inside & ~others, ~covered(xyxy[None], 0.15) & ~others
        _, patches = cv2.connectedComponents(cv2.dilate(differs.view(np.uint8), np.ones((3, 3), np.uint8)))
        own = unexplained & ~np.isin(patches, patches[differs & others & ~inside])
        share = int(own.sum()) / area
        spill = np.count_nonzero(differs & around) / max(int(around.sum()), 1)
        whole = int((differs & inside).sum()) / area
        return _Change(whole, int(unexplained.sum()) / area, share if share > 2.5 * spill else 0.0)


def _others(snapshot: _Snapshot, track_id: int, xyxy: np.ndarray) -> np.ndarray:
    """Whatever could be passing in front. A vehicle around the whole figure is more likely behind it."""
    tracks = snapshot.tracks
    is_behind = (tracks.labels != PERSON) & (intersections(tracks.xyxy, xyxy[None])[:, 0] > 0.6 * areas(xyxy[None]))
    return tracks.xyxy[(tracks.track_ids != track_id) & ~is_behind]
