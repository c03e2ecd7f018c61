"""Horizons, MASE's scales and the simple forecasts, each from no more than was known at the time."""

from typing import Literal

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data.engine.series import series_codes
from reporter.data.engine.table import ACTUAL, CUTOFF, ROW, SERIES, TIME, internal_column
from reporter.data.forecast.frequency import TOLERANCE
from reporter.data.forecast.simple import SimpleForecaster, simple_column
from reporter.data.forecast.timeline import Points, Timeline, make_timeline
from reporter.dataset import Array, Floats, SimpleForecast
from reporter.errors import ChoiceError, InputError, RepeatedTimeError

HORIZON = internal_column("horizon")
# The first time of a row's series, or infinity where nothing of it was known before the forecast.
KNOWN_SINCE = internal_column("known since")
ABSOLUTE_SCALE, SQUARED_SCALE = internal_column("absolute scale"), internal_column("squared scale")


class ForecastAnnotator(Struct, frozen=True):
    """Work for Table.by_series."""

    season: int
    # As the user gave it.
    horizon: int | Literal["all"] | None
    forecasts: tuple[SimpleForecast, ...]
    dates: bool
    name: str
    history_name: str

    @property
    def outputs(self) -> dict[str, type[pl.DataType]]:
        amounts = (KNOWN_SINCE, ABSOLUTE_SCALE, SQUARED_SCALE, *map(simple_column, self.forecasts))
        return {HORIZON: pl.Int64, **dict.fromkeys(amounts, pl.Float64)}

    def __call__(self, rows: pl.DataFrame, history: pl.DataFrame | None) -> pl.DataFrame:
        keys = [key for key in (SERIES, TIME, CUTOFF) if key in rows.columns]
        if rows.height and not any(rows[key].has_nulls() for key in keys):
            return self._annotated(rows, history)
        complete = rows.select(pl.all_horizontal(pl.lit(True), pl.col(ROW, *keys).is_not_null())).to_series()
        rest = rows.filter(~complete).with_columns(
            pl.lit(None, kind).alias(name) for name, kind in self.outputs.items()
        )
        return pl.concat([self._annotated(rows.filter(complete), history), rest]) if complete.any() else rest

    def _annotated(self, rows: pl.DataFrame, history: pl.DataFrame | None) -> pl.DataFrame:
        codes, past_codes, count = series_codes(rows, history)
        cutoffs = rows[CUTOFF].to_numpy() if CUTOFF in rows.columns else None
        evaluated = _points(rows, codes)
        order = _order(rows, evaluated, cutoffs, self.name)
        if order is not None:
            rows, evaluated, cutoffs = rows[order], evaluated[order], None if cutoffs is None else cutoffs[order]
        if cutoffs is not None and (early := np.flatnonzero(evaluated.times <= cutoffs)).size:
            raise ChoiceError(
                f"Row {rows[ROW][int(early[0])]:,} of {self.name} has a time that is not after its cutoff.",
                [{"cutoff": ""}],
                "That leaves the cutoffs out. Or correct them: each is the last time known when its forecast was made.",
            )
        past = None if history is None else self._past(history, past_codes)
        timed = TIME in rows.columns and (history is None or TIME in history.columns)
        line, at = make_timeline(evaluated, past, count, timed=timed, dates=self.dates, cutoffs=cutoffs is not None)
        codes, steps = evaluated.codes, line.step(at)

        first = (
            at[evaluated.starts(count)[:-1]][codes] if cutoffs is None else line.points.search(codes, cutoffs, "right")
        )
        has_past = first > line.starts[codes]
        origins = _origins(line, codes, first, has_past, cutoffs)
        if cutoffs is not None:
            self._refuse_other_horizon(rows, codes, steps - origins, cutoffs)
        elif isinstance(self.horizon, int):
            origins = steps - self.horizon
        forecast = SimpleForecaster(line, self.season, codes, steps)
        simple = [forecast(kind, steps - 1 if assumes == "one-step" else origins) for kind, assumes in self.forecasts]
        up_to = np.where(has_past, first - 1, line.starts[codes]) if past is not None and cutoffs is not None else None
        since = np.where(has_past, line.points.times[line.starts[codes]], np.inf)
        made = (steps - origins, since, *_scales(line, self.season, codes, up_to), *simple)
        return rows.hstack([pl.Series(name, values) for name, values in zip(self.outputs, made, strict=True)])

    def _refuse_other_horizon(self, rows: pl.DataFrame, codes: Array, horizons: Array, cutoffs: Floats) -> None:
        if self.horizon is None:
            return
        first = np.searchsorted(codes, codes)
        wrong = np.flatnonzero(cutoffs != cutoffs[first] if self.horizon == "all" else horizons != self.horizon)
        if wrong.size:
            at = int(wrong[0])
            found = (
                f"rows {rows[ROW][int(first[at])]:,} and {rows[ROW][at]:,} were predicted from different cutoffs"
                if self.horizon == "all"
                else f"the horizon of row {rows[ROW][at]:,} is {horizons[at]:,}"
            )
            raise ChoiceError(
                f"--horizon {self.horizon} contradicts the cutoff column of {self.name}, by which {found}.",
                [{"horizon": None}, {"cutoff": ""}],
            )

    def _past(self, history: pl.DataFrame, codes: Array) -> Points:
        past = _points(history, codes)
        if codes.min(initial=0) < 0 or (TIME in history.columns and history[TIME].has_nulls()):
            usable = (codes >= 0) & ~np.isnan(past.times)
            history, past = history.filter(usable), past[usable]
        order = _order(history, past, None, self.history_name, InputError)
        return past if order is None else past[order]


def _points(frame: pl.DataFrame, codes: Array) -> Points:
    values = frame[ACTUAL].to_numpy()
    values = np.where(np.isinf(values), np.nan, values) if np.isinf(values).any() else values
    return Points(codes, frame[TIME if TIME in frame.columns else ROW].cast(pl.Float64).to_numpy(), values)


def _order(
    frame: pl.DataFrame, points: Points, cutoffs: Floats | None, name: str, error: type[InputError] = RepeatedTimeError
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


def _origins(line: Timeline, codes: Array, first: Array, has_past: Array, cutoffs: Floats | None) -> Array:
    """The last step that was known, given the first point that was not."""
    latest = line.step(np.maximum(first - 1, 0))
    if cutoffs is None:
        return np.where(has_past, latest, line.step(first) - 1)
    ahead = np.ceil((line.points.times[first] - cutoffs) / line.strides[codes] - TOLERANCE)
    origins = line.step(first) - np.fmax(ahead, 1).astype(np.int64)
    return np.where(has_past, np.maximum(origins, latest), origins)


@np.errstate(over="ignore")
def _scales(line: Timeline, season: int, codes: Array, up_to: Array | None) -> tuple[Floats, Floats]:
    """For each row: over its whole series, or up to a point of it."""
    changes = line.changes(season)
    unknown = np.isnan(changes)
    changes[unknown] = 0
    if up_to is None:
        absolute = np.add.reduceat(changes, line.starts[:-1])[codes]
        squared = np.add.reduceat(np.square(changes, out=changes), line.starts[:-1])[codes]
        count = np.diff(line.starts - np.searchsorted(np.flatnonzero(unknown), line.starts))[codes]
    else:
        terms = (changes, changes * changes, ~unknown)
        # Summed within each series, since a large series would swamp the digits of a small one.
        frame = pl.DataFrame(dict(zip(("a", "s", "n", "code"), (*terms, line.points.codes), strict=True)))
        absolute, squared, count = frame.select(pl.col("a", "s", "n").cum_sum().over("code"))[up_to].to_numpy().T
    count = np.where(count > 0, count, np.nan)
    return absolute / count, squared / count
