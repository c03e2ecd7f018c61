"""The history and the evaluated rows of each series, on one line of steps."""

import numpy as np
from msgspec import Struct

from reporter.data.forecast.frequency import number_steps
from reporter.dataset import Array, Floats


class Points(Struct, frozen=True):
    """Values in the order of series and time."""

    codes: Array
    times: Floats
    values: Floats

    def __getitem__(self, at: Array) -> "Points":
        return Points(self.codes[at], self.times[at], self.values[at])

    def search(self, codes: Array, times: Floats, side: str) -> Array:
        # NumPy orders complex numbers by their real, then their imaginary part.
        return np.searchsorted(self.codes + 1j * self.times, codes + 1j * times, side)  # type: ignore[call-overload]

    def starts(self, count: int) -> Array:
        return np.searchsorted(self.codes, np.arange(count + 1, dtype=self.codes.dtype))


class Timeline(Struct, frozen=True):
    """Every time of each series, past or evaluated."""

    points: Points
    # The values that scales come from.
    scaling: Floats
    starts: Array
    # None where steps are positions.
    steps: Array | None
    strides: Floats

    def step(self, at: Array) -> Array:
        return at if self.steps is None else self.steps[at]

    def find(self, codes: Array, steps: Array) -> Array:
        """The points at these steps, or -1 where the series has no such step."""
        at = steps if self.steps is None else np.searchsorted(self.steps, steps)
        return np.where((at >= self.starts[codes]) & (self.step(at) == steps), at, -1)

    def value(self, values: Floats, codes: Array, steps: Array) -> Floats:
        """NaN where the series has no such step."""
        at = self.find(codes, steps)
        return np.where(at >= 0, values.take(at), np.nan)

    def changes(self, season: int) -> Floats:
        """abs(r[t] - r[t - season]), and NaN where either is unknown."""
        values, codes = self.scaling, self.points.codes
        if self.steps is not None:
            return np.abs(values - self.value(values, codes, self.steps - season))
        changes = np.empty(len(values))
        np.subtract(values[season:], values[:-season], out=changes[season:])
        changes[:season] = changes[season:][codes[season:] != codes[:-season]] = np.nan
        return np.abs(changes, out=changes)


def make_timeline(
    evaluated: Points, past: Points | None, count: int, *, timed: bool, dates: bool, cutoffs: bool
) -> tuple[Timeline, Array]:
    """The timeline, and where on it each evaluated row lies. Untimed, the history comes just before."""
    points, at = _distinct(evaluated)
    scaling = points.values
    if past is not None:
        first = points.times[points.starts(count)[:-1]]
        runs_on = timed and not cutoffs and _reaches(past, first)
        points, scaling, positions = _merged(past, points, count, runs_on or cutoffs)
        at = positions[at]
        if runs_on:
            scaling[points.times >= first[points.codes]] = np.nan
    starts = points.starts(count)
    steps, strides = None, np.full(count, np.nan)
    if timed:
        steps, strides = number_steps(points.codes, points.times, starts, dates=dates)
    return Timeline(points, scaling, starts, steps, strides), at


def _distinct(evaluated: Points) -> tuple[Points, Array]:
    """One point for a time that was forecast from several cutoffs, and each row's point."""
    new = np.ones(len(evaluated.codes), bool)
    new[1:] = (np.diff(evaluated.codes) != 0) | (np.diff(evaluated.times) != 0)
    if new.all():
        return evaluated, np.arange(len(new))
    values = np.fmax.reduceat(evaluated.values, np.flatnonzero(new))
    return Points(evaluated.codes[new], evaluated.times[new], values), np.cumsum(new) - 1


def _reaches(past: Points, first: Floats) -> bool:
    """Whether the history of some series runs on into its evaluated period."""
    ends = past.starts(len(first))
    last = ends[1:][np.diff(ends) > 0] - 1
    return bool((past.times[last] >= first[past.codes[last]]).any())


def _merged(past: Points, points: Points, count: int, overlap: bool) -> tuple[Points, Floats, Array]:
    """Both in one order; the same with the history's values alone; and where the evaluated points went."""
    at = past.search(points.codes, points.times, "left") if overlap else past.starts(count)[points.codes + 1]
    new = np.ones(len(at), bool)
    if overlap and len(past.codes):
        near = past[np.minimum(at, len(past.codes) - 1)]
        new = (near.codes != points.codes) | (near.times != points.times)
    positions = at + np.cumsum(new) - new
    is_past = np.ones(len(past.codes) + np.count_nonzero(new), bool)
    positions_of_new = positions[new]
    is_past[positions_of_new] = False

    def weave(old: Array, added: Array | float) -> Array:
        woven = np.empty(len(is_past), old.dtype)
        woven[is_past], woven[positions_of_new] = old, added
        return woven

    scaling = weave(past.values, np.nan)
    values = scaling.copy()
    values[positions] = np.where(np.isnan(scaling[positions]), points.values, scaling[positions])
    return (
        Points(weave(past.codes, points.codes[new]), weave(past.times, points.times[new]), values),
        scaling,
        positions,
    )
