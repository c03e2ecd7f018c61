"""Horizons, MASE's scales and the naive forecast, each from no more than was known at the time."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from reporter.data.engine.series import series_codes
from reporter.data.engine.table import ACTUAL, CUTOFF, ROW, SERIES, TIME, internal_column
from reporter.data.forecast.frequency import TOLERANCE, number_steps
from reporter.dataset import Array, Floats
from reporter.errors import InputError, RepeatedTimeError

HORIZON, NAIVE, HAS_PAST = internal_column("horizon"), internal_column("naive"), internal_column("has past")
ABSOLUTE_SCALE, SQUARED_SCALE = internal_column("absolute scale"), internal_column("squared scale")
_MADE = {
    HORIZON: pl.Int64,
    NAIVE: pl.Float64,
    HAS_PAST: pl.Boolean,
    ABSOLUTE_SCALE: pl.Float64,
    SQUARED_SCALE: pl.Float64,
}
OUTPUTS = tuple(_MADE)


@dataclass(frozen=True)
class _Points:
    """Values in the order of series and time."""

    codes: Array
    times: Floats
    values: Floats

    def __getitem__(self, at: Array) -> "_Points":
        return _Points(self.codes[at], self.times[at], self.values[at])

    def search(self, codes: Array, times: Floats, side: str) -> Array:
        # NumPy orders complex numbers by their real, then their imaginary part.
        return np.searchsorted(self.codes + 1j * self.times, codes + 1j * times, side)  # type: ignore[call-overload]

    def starts(self, count: int) -> Array:
        return np.searchsorted(self.codes, np.arange(count + 1, dtype=self.codes.dtype))


@dataclass(frozen=True)
class _Timeline:
    """Every time of each series, past or evaluated."""

    points: _Points
    # The values that scales come from.
    scaling: Floats
    starts: Array
    # None where steps are positions.
    steps: Array | None
    strides: Floats

    def step(self, at: Array) -> Array:
        return at if self.steps is None else self.steps[at]

    def value(self, values: Floats, codes: Array, steps: Array) -> Floats:
        """NaN where the series has no such step."""
        at = steps if self.steps is None else np.searchsorted(self.steps, steps)
        found = (at >= self.starts[codes]) & (self.step(at) == steps)
        return np.where(found, values.take(at, mode="clip"), np.nan)

    def changes(self, season: int) -> Floats:
        """abs(r[t] - r[t - season]), and NaN where either is unknown."""
        values, codes = self.scaling, self.points.codes
        if self.steps is not None:
            return np.abs(values - self.value(values, codes, self.steps - season))
        changes = np.full(len(values), np.nan)
        np.subtract(values[season:], values[:-season], out=changes[season:], where=codes[season:] == codes[:-season])
        return np.abs(changes, out=changes)


@dataclass(frozen=True)
class ForecastAnnotator:
    """Work for Table.by_series."""

    season: int
    dates: bool
    name: str
    history_name: str

    def __call__(self, rows: pl.DataFrame, history: pl.DataFrame | None) -> pl.DataFrame:
        keys = [key for key in (SERIES, TIME, CUTOFF) if key in rows.columns]
        if rows.height and not any(rows[key].has_nulls() for key in keys):
            return self._annotated(rows, history)
        complete = rows.select(pl.all_horizontal(pl.lit(True), pl.col(ROW, *keys).is_not_null())).to_series()
        rest = rows.filter(~complete).with_columns(pl.lit(None, kind).alias(name) for name, kind in _MADE.items())
        return pl.concat([self._annotated(rows.filter(complete), history), rest]) if complete.any() else rest

    def _annotated(self, rows: pl.DataFrame, history: pl.DataFrame | None) -> pl.DataFrame:
        codes, past_codes, count = series_codes(rows, history)
        cutoffs = rows[CUTOFF].to_numpy() if CUTOFF in rows.columns else None
        evaluated = _points(rows, codes)
        order = _order(rows, evaluated, cutoffs, self.name)
        if order is not None:
            rows, evaluated, cutoffs = rows[order], evaluated[order], None if cutoffs is None else cutoffs[order]
        if cutoffs is not None and (early := np.flatnonzero(evaluated.times <= cutoffs)).size:
            raise InputError(
                f"Row {rows[ROW][int(early[0])]:,} of {self.name} has a time that is not after its cutoff. "
                "A cutoff is the last time known when the forecast was made: correct it, or say --cutoff ''."
            )
        past = None if history is None else self._past(history, past_codes)
        timed = TIME in rows.columns and (history is None or TIME in history.columns)
        line, at = self._timeline(evaluated, past, count, timed=timed, overlap=cutoffs is not None)
        codes, steps = evaluated.codes, line.step(at)

        first = (
            at[evaluated.starts(count)[:-1]][codes] if cutoffs is None else line.points.search(codes, cutoffs, "right")
        )
        has_past = first > line.starts[codes]
        if cutoffs is None and past is None:
            horizons = np.ones(len(at), np.int64)
        else:
            horizons = steps - _origins(line, codes, first, has_past, cutoffs)
        naive = line.value(line.points.values, codes, steps - -(-horizons // self.season) * self.season)
        up_to = np.where(has_past, first - 1, line.starts[codes]) if past is not None and cutoffs is not None else None
        absolute, squared = _scales(line, self.season, codes, up_to)
        made = (horizons, naive, has_past, absolute, squared)
        return rows.hstack([pl.Series(name, values) for name, values in zip(_MADE, made, strict=True)])

    def _past(self, history: pl.DataFrame, codes: Array) -> _Points:
        past = _points(history, codes)
        if codes.min(initial=0) < 0 or (TIME in history.columns and history[TIME].has_nulls()):
            usable = (codes >= 0) & ~np.isnan(past.times)
            history, past = history.filter(usable), past[usable]
        order = _order(history, past, None, self.history_name, InputError)
        return past if order is None else past[order]

    def _timeline(
        self, evaluated: _Points, past: _Points | None, count: int, *, timed: bool, overlap: bool
    ) -> tuple[_Timeline, Array]:
        """The timeline, and where on it each evaluated row lies."""
        points, at = _distinct(evaluated)
        scaling = points.values
        if past is not None:
            if timed and not overlap:
                past = _before(past, points, count)
            points, scaling, positions = _merged(past, points, count, overlap)
            at = positions[at]
        starts = points.starts(count)
        steps, strides = None, np.full(count, np.nan)
        if timed:
            steps, strides = number_steps(points.codes, points.times, starts, dates=self.dates)
        return _Timeline(points, scaling, starts, steps, strides), at


def _points(frame: pl.DataFrame, codes: Array) -> _Points:
    values = frame[ACTUAL].to_numpy()
    values = np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
    return _Points(codes, frame[TIME if TIME in frame.columns else ROW].cast(pl.Float64).to_numpy(), values)


def _order(
    frame: pl.DataFrame, points: _Points, cutoffs: Floats | None, name: str, error: type[InputError] = RepeatedTimeError
) -> Array | None:
    """None where the rows are in order already."""
    codes, times = points.codes, points.times
    if (codes[1:] >= codes[:-1]).all() and ((times[1:] > times[:-1]) | (codes[1:] != codes[:-1])).all():
        return None
    keys = [codes, times] if cutoffs is None else [codes, times, cutoffs]
    order = np.lexsort(keys[::-1])
    same = np.flatnonzero(np.logical_and.reduce([np.diff(key[order]) == 0 for key in keys]))
    if same.size:
        one, other = sorted(frame[ROW][order[same[0] : same[0] + 2]])
        what = "series and time" if SERIES in frame.columns else "time"
        raise error(
            f"Rows {one:,} and {other:,} of {name} have the same {what}. Remove the duplicate, or name what tells "
            "them apart: --series COLUMN for several series, --cutoff COLUMN for repeated forecasts."
        )
    return order


def _distinct(evaluated: _Points) -> tuple[_Points, Array]:
    """One point for a time that was forecast from several cutoffs, and each row's point."""
    new = np.ones(len(evaluated.codes), bool)
    new[1:] = (np.diff(evaluated.codes) != 0) | (np.diff(evaluated.times) != 0)
    if new.all():
        return evaluated, np.arange(len(new))
    values = np.fmax.reduceat(evaluated.values, np.flatnonzero(new))
    return _Points(evaluated.codes[new], evaluated.times[new], values), np.cumsum(new) - 1


def _before(past: _Points, points: _Points, count: int) -> _Points:
    """A history may run on into the evaluated period, which was not known."""
    first, ends = points.times[points.starts(count)[:-1]], past.starts(count)
    last = ends[1:][np.diff(ends) > 0] - 1
    return past if (past.times[last] < first[past.codes[last]]).all() else past[past.times < first[past.codes]]


def _merged(past: _Points, points: _Points, count: int, overlap: bool) -> tuple[_Points, Floats, Array]:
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
        _Points(weave(past.codes, points.codes[new]), weave(past.times, points.times[new]), values),
        scaling,
        positions,
    )


def _origins(line: _Timeline, codes: Array, first: Array, has_past: Array, cutoffs: Floats | None) -> Array:
    """The last step that was known, given the first point that was not."""
    latest = line.step(np.maximum(first - 1, 0))
    if cutoffs is None:
        return np.where(has_past, latest, line.step(first) - 1)
    ahead = np.ceil((line.points.times[first] - cutoffs) / line.strides[codes] - TOLERANCE)
    origins = line.step(first) - np.fmax(ahead, 1).astype(np.int64)
    return np.where(has_past, np.maximum(origins, latest), origins)


@np.errstate(over="ignore")
def _scales(line: _Timeline, season: int, codes: Array, up_to: Array | None) -> tuple[Floats, Floats]:
    """For each row: over its whole series, or up to a point of it."""
    changes = line.changes(season)
    unknown = np.isnan(changes)
    changes[unknown] = 0
    if up_to is None:
        absolute, squared = (np.add.reduceat(term, line.starts[:-1])[codes] for term in (changes, changes * changes))
        count = np.diff(line.starts - np.searchsorted(np.flatnonzero(unknown), line.starts))[codes]
    else:
        terms = (changes, changes * changes, ~unknown)
        # Summed within each series, since a large series would swamp the digits of a small one.
        frame = pl.DataFrame(dict(zip(("a", "s", "n", "code"), (*terms, line.points.codes), strict=True)))
        absolute, squared, count = frame.select(pl.col("a", "s", "n").cum_sum().over("code"))[up_to].to_numpy().T
    count = np.where(count > 0, count, np.nan)
    return absolute / count, squared / count
