"""Measures what became of a person who was upright a moment ago, from pixels: detectors lose people who lie down.

Every length is in heights of that person, so nothing depends on the camera's distance or resolution.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cuewatch_core.change import changed, edge_strength, largest_patch
from cuewatch_core.messages import SAMPLE_FPS
from cuewatch_core.networks.manifest import shipped_manifest
from cuewatch_core.objects import PERSON, Objects
from cuewatch_core.pictures import resized, size_of, to_pixels

HOLD_S = 1.0
"""How long the body must have lain in one place."""
STILL_TALL = 0.85
"""A person whose box is this many heights tall is not lying down."""
_HEIGHT_PX = 48
# Left, top, right and bottom of where a fall can end, from the middle of the top of the head.
_REACH = np.array([-1.4, -0.1, 1.4, 1.9])
_MIN_AREA, _MAX_AREA = 0.02, 1.2
_HEAD_AREA = 0.008
# With less than this left to settle the person has arrived, and the rest is noise.
_OUTLINE_AREA = 0.05
_LAST_MOMENTS = 4
_MIN_DROP = 0.35
_FADED_EDGES = 0.9
_MIN_STEADINESS = 0.35
_LEAST = shipped_manifest("fall").parameters
_DESCENT_S = 1.0
# Nobody falls faster. An outline that does has left the picture or gone behind something.
_FASTEST_PER_S = 2.5


@dataclass(frozen=True)
class TrackedFrame:
    time_s: float
    rgb: np.ndarray
    tracks: Objects


@dataclass(frozen=True, eq=False)
class Stance:
    """A person whom the detector saw standing or sitting."""

    moment: TrackedFrame
    xyxy: np.ndarray
    track_id: int

    @property
    def height(self) -> float:
        return float(self.xyxy[3] - self.xyxy[1])


@dataclass(frozen=True)
class Collapse:
    xyxy: np.ndarray
    """Where the body is now, in fractions of the picture."""
    drop: float
    """From where the head was down to the top of the body."""
    area: float
    steadiness: float
    """Overlap of the body's outline with that of `HOLD_S` ago."""
    descent: float
    """The most that its top sank within a second."""

    @property
    def strength(self) -> float:
        """The weakest of the four signs. Each is 1 at the least that a fall to the floor should show."""
        return min(vars(self)[sign] / _LEAST[sign] for sign in ("drop", "descent", "steadiness", "area"))


class _Window:
    """The part of the picture that a falling person can reach, scaled so that all persons are equally tall."""

    def __init__(self, stance: Stance) -> None:
        self._whwh = np.tile(size_of(stance.moment.rgb), 2)
        x1, y1, x2, y2 = to_pixels(stance.xyxy, stance.moment.rgb)
        reach = np.tile([(x1 + x2) / 2, y1], 2) + _REACH * (y2 - y1)
        self._xyxy = reach.clip(0, self._whwh).round().astype(int)
        self._origin = np.tile(self._xyxy[:2], 2)
        self._scale = _HEIGHT_PX / (y2 - y1)
        self._view_wh = tuple(((self._xyxy[2:] - self._xyxy[:2]) * self._scale).round().clip(min=1).astype(int))

    def view(self, moment: TrackedFrame) -> np.ndarray:
        x1, y1, x2, y2 = self._xyxy
        return resized(moment.rgb[y1:y2, x1:x2], self._view_wh)

    def slices(self, xyxy: np.ndarray) -> tuple[slice, slice]:
        inside = (xyxy * self._whwh - self._origin) * self._scale
        x1, y1, x2, y2 = inside.round().clip(min=0).astype(int)
        return slice(y1, y2), slice(x1, x2)

    def covered(self, boxes_xyxy: np.ndarray) -> np.ndarray:
        mask = np.zeros(self._view_wh[::-1], bool)
        for xyxy in boxes_xyxy:
            mask[self.slices(xyxy)] = True
        return mask

    def in_picture(self, xyxy: np.ndarray) -> np.ndarray:
        return (xyxy / self._scale + self._origin) / self._whwh


def measure(stance: Stance, since: Sequence[TrackedFrame], time_s: float, gap_s: float = 0.0) -> Collapse | None:
    """None unless something like a body has come to rest below the person's head. `since` starts at the stance.

    `gap_s` is the time between the pictures of a source that gives few.
    """
    window = _Window(stance)
    first, last = window.view(stance.moment), window.view(since[-1])
    # Where anyone was, and where others are, differs too, and says nothing about where this person is.
    explained = window.covered(np.vstack([stance.moment.tracks.xyxy, _bystanders(stance, since[-1])]))
    body = largest_patch(changed(first, last), explained)
    area = float(body.sum()) / _HEIGHT_PX**2
    earlier = [moment for moment in since if moment.time_s <= time_s - HOLD_S + 0.1 * gap_s]
    if not earlier or not _MIN_AREA <= area <= _MAX_AREA:
        return None
    ys, xs = np.nonzero(body)
    (left, top), (right, bottom) = np.percentile([xs, ys], [3, 97], axis=1)
    rows, columns = window.slices(stance.xyxy)
    is_low_and_flat = top - rows.start >= _MIN_DROP * _HEIGHT_PX and right - left >= bottom - top
    # What has arrived has sharp edges now. What has gone, such as a shadow in sunlight, had them before.
    if not is_low_and_flat or edge_strength(last, body) < _FADED_EDGES * edge_strength(first, body):
        return None
    body_before = largest_patch(changed(first, window.view(earlier[-1])), explained)
    steadiness = float((body & body_before).sum() / (body | body_before).sum())
    # Few pictures say less about the way down, so the body must lie stiller, which a wheeled suitcase does not.
    if steadiness < (_LEAST["sparse_steadiness"] if gap_s else _MIN_STEADINESS):
        return None
    path = np.zeros_like(body)
    path[:, min(int(left), columns.start) : max(int(right), columns.stop)] = True
    times_s, tops = _outline_tops(window, stance, since, path)
    if gap_s and len(tops):
        # So few pictures may show none of the way down. The next one shows the person where they are now.
        arrived_s = next(moment.time_s for moment in since if moment.time_s > times_s[-1])
        times_s, tops = np.append(times_s, arrived_s), np.append(tops, top)
    if len(tops) < 2:
        return None
    depths = (tops.clip(max=top) - rows.start) / _HEIGHT_PX
    return Collapse(
        xyxy=window.in_picture(np.array([left, top, right + 1, bottom + 1])),
        drop=float(depths[-_LAST_MOMENTS:].max()),
        area=area,
        steadiness=steadiness,
        descent=descent_of(times_s, depths, gap_s),
    )


def _bystanders(stance: Stance, moment: TrackedFrame) -> np.ndarray:
    """Boxes that cannot be the fallen person, who often comes back from the detector under a new track id."""
    tracks = moment.tracks
    known = np.isin(tracks.track_ids, stance.moment.tracks.track_ids)
    tall = tracks.xyxy[:, 3] - tracks.xyxy[:, 1] >= STILL_TALL * stance.height
    return tracks.xyxy[(tracks.track_ids != stance.track_id) & (known | tall | (tracks.labels != PERSON))]


def _outline_tops(
    window: _Window, stance: Stance, since: Sequence[TrackedFrame], path: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Times and rows of the top of the person on their way down.

    The last picture shows what was behind them, so their outline is what differs from it.
    """
    last = window.view(since[-1])
    path = path & ~window.covered(_bystanders(stance, since[-1]))
    times_s, tops = [], []
    for moment in since[:-1]:
        outline = changed(last, window.view(moment)) & path & ~window.covered(_bystanders(stance, moment))
        area_above = outline.sum(axis=1).cumsum() / _HEIGHT_PX**2
        if area_above[-1] >= _OUTLINE_AREA:
            times_s.append(moment.time_s)
            tops.append(np.searchsorted(area_above, _HEAD_AREA))
    return np.array(times_s), np.array(tops)


def descent_of(times_s: np.ndarray, depths: np.ndarray, gap_s: float = 0.0) -> float:
    """The most that `depths` grew for good within a second, leaving out jumps. A gap makes a descent look longer."""
    for_good = np.minimum.accumulate(depths[::-1])[::-1]
    steps = np.diff(for_good, prepend=for_good[0])
    sunk = np.cumsum(np.where(steps <= _FASTEST_PER_S * max(gap_s, 1 / SAMPLE_FPS), steps, 0))
    return float((sunk - np.interp(times_s - _DESCENT_S - gap_s / 2, times_s, sunk)).max())
