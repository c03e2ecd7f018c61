"""Decides whether the rows have an order, whether they are a forecast, and where their scales come from."""

import math
import operator
from functools import partial
from typing import Literal

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from reporter.data.engine.table import (
    ACTUAL,
    CUTOFF,
    PART,
    ROW,
    SERIES,
    TIME,
    Table,
    count_missing,
    internal_column,
    sample_size,
)
from reporter.data.forecast.frequency import regular_gaps
from reporter.data.forecast.scales import KNOWN_SINCE, ForecastAnnotator
from reporter.data.forecast.season import detect_season
from reporter.data.forecast.simple import choose_simple_forecasts
from reporter.data.forecast.zones import refuse_mixed_zones
from reporter.data.parse.dates import DAY, holds_dates
from reporter.data.parse.labels import normalise_label
from reporter.data.parse.splits import TRAINING, VALIDATION
from reporter.data.parse.values import as_key, format_list, quote_value
from reporter.data.schema.casting import KEYS, cast_table
from reporter.data.schema.schema import Role, Schema, TableSchema, TaskKind
from reporter.dataset import SimpleForecast
from reporter.errors import ChoiceError, InputError, RepeatedTimeError

# Scales need a series in memory at once. A regression with more rows in one series goes without them.
LONGEST_REGRESSION = 10_000_000
_EARLIER = internal_column("earlier")


class Order(Struct, frozen=True):
    table: Table
    # The schema's task, or "forecast" for a regression whose times move like one.
    task: TaskKind
    time_kind: Literal["date", "datetime", "number", "position"] | None = None
    scale_from: Literal["history", "actuals"] | None = None
    season: int | None = None
    season_detected: bool = False
    horizon: int | Literal["all", "cutoff"] | None = None
    # The first is the benchmark, unless a column is.
    forecasts: tuple[SimpleForecast, ...] = ()
    history: Table | None = None
    # Of the series that are evaluated, where times are dates.
    history_start: float | None = None


def cast_history(history: TableSchema, main: TableSchema, *, has_dates: bool) -> Table:
    """The earlier actuals with their series and times, typed as the main source's are."""
    keys: list[Role] = ["series", "time"]
    if "series" in main.keys and "series" not in history.keys:
        if main.sample[main.keys["series"]].drop_nulls().n_unique() > 1:
            raise _history_error(
                f"{history.name} (--history) lacks the series column {format_list(main.series_columns)}.", "add it"
            )
    elif "series" in history.keys and "series" not in main.keys:
        if history.sample[history.keys["series"]].n_unique() > 1:
            raise _unnamed_series_error(history, main)
        keys.remove("series")
    typed = cast_table(history, "forecast", keys)
    if "time" in history.keys and "time" in main.keys and typed.has_dates != has_dates:
        raise _history_error(
            f"The times of {history.name} and {main.name} must both be dates, or both numbers.", "write them alike"
        )
    refuse_mixed_zones(main, history)
    if "time" not in history.keys and "cutoff" in main.keys:
        problem = f"{history.name} (--history) needs the time column, to tell what was known at each cutoff."
        raise _history_error(problem, "add it")
    return _actuals_and_keys(typed.table)


def _history_error(problem: str, cure: str) -> ChoiceError:
    return ChoiceError(problem, [{"history": None}], f"That goes without the history. To use it, {cure}.")


def _unnamed_series_error(history: TableSchema, main: TableSchema) -> ChoiceError:
    known = as_key(history.sample[history.keys["series"]]).unique().implode()
    flat = (main.sample[name] for name in main.unused[:200] if not main.sample[name].dtype.is_nested())
    return ChoiceError(
        f"{history.name} (--history) has several series, and {main.name} does not say which it predicts.",
        [*({"series": each.name} for each in flat if as_key(each).is_in(known).any()), {"history": None}],
        "To use the history, both tables need a column that names the series.",
    )


def put_in_order(
    table: Table, schema: Schema, *, has_dates: bool, history: Table | None, unsplit: Table | None
) -> Order:
    """The table with the keys that count and, if its quantities have an order, their horizons and scales.

    `unsplit` has the rows of every part, where a column marks some as other than test rows.
    """
    main, task = schema.main, schema.task
    expected = task == "forecast"
    if CUTOFF in table.columns and TIME not in table.columns:
        times = ({"time": name} for name in main.unused[:200] if holds_dates(main.sample[name]))
        raise ChoiceError("--cutoff needs the time of each row, from --time COLUMN.", [*times, {"cutoff": ""}])
    if history and task == "classification":
        raise ChoiceError("--history gives MASE its scale, and these predictions are classes.", [{"history": None}])
    if history and SERIES in table.columns and SERIES not in history.columns:
        table = table.without([SERIES])
    ordered = expected or bool(history) or (task == "regression" and _may_be_ordered(table))
    is_forecast = expected or (ordered and schema.task_detected and _looks_like_forecast(table, main))
    if is_forecast and not history and unsplit and TIME in table.columns:
        history = _rows_before_the_test(unsplit)
    if ordered and (is_forecast or history or _drop_optional_keys(table, main) is table):
        try:
            return _add_scales(table, main, "forecast" if is_forecast else task, history, has_dates)
        except RepeatedTimeError:
            if expected or history:
                raise
    table = _drop_optional_keys(table, main)
    return Order(table, task, _time_kind(table, has_dates))


def _keys(table: Table) -> list[str]:
    return [key for key in (SERIES, TIME) if key in table.columns]


def _actuals_and_keys(table: Table) -> Table:
    return table.without(set(table.columns) - {ROW, ACTUAL, SERIES, TIME})


def _rows_before_the_test(unsplit: Table) -> Table | None:
    """The training and validation rows; or the training rows alone, where the others repeat their times."""
    rows = unsplit.without(set(unsplit.columns) - {ROW, ACTUAL, SERIES, TIME, PART})
    for parts in ([TRAINING, VALIDATION], [TRAINING]):
        earlier = rows.derive([PART], [_EARLIER], partial(_among, parts)).where(_EARLIER, 1)
        if earlier.height and not earlier.find_duplicate(_keys(earlier)):
            return _actuals_and_keys(earlier)
    return None


def _among(parts: list[int], chunk: pl.DataFrame) -> pl.DataFrame:
    return chunk[PART].is_in(parts).cast(pl.Int8).to_frame(_EARLIER)


def _may_be_ordered(table: Table) -> bool:
    if TIME not in table.columns or (SERIES not in table.columns and table.height > LONGEST_REGRESSION):
        return False
    keys = [*_keys(table), *([CUTOFF] if CUTOFF in table.columns else [])]
    return not table.sample(keys).drop_nulls().is_duplicated().any()


def _looks_like_forecast(table: Table, main: TableSchema) -> bool:
    """A date that is merely one of the columns makes a forecast only where it moves in even steps."""
    if main.chosen("time"):
        return True
    if SERIES in table.columns and table.count_distinct(SERIES) * 2 > table.height:
        return False
    usual, gaps = table.map_reduce([TIME], lambda chunk: regular_gaps(chunk[TIME]), operator.add)
    return bool(gaps and usual >= 0.7 * gaps)


def _drop_optional_keys(table: Table, main: TableSchema) -> Table:
    """Outside forecasts, a key that was only detected must not cost rows or change the intervals."""
    optional: tuple[Role, ...] = ("series", "cutoff")
    unwanted = [KEYS[key] for key in optional if KEYS[key] in table.columns and not main.chosen(key)]
    if TIME in table.columns and not main.chosen("time") and count_missing(table, [TIME]):
        unwanted.append(TIME)
    return table.without(unwanted) if unwanted else table


def _add_scales(table: Table, main: TableSchema, task: TaskKind, history: Table | None, has_dates: bool) -> Order:
    if SERIES in table.columns and TIME in table.columns:
        _refuse_misspelt_series(table)
    options, is_forecast = main.options, task == "forecast"
    given = options.horizon if is_forecast else None
    horizon: int | Literal["all", "cutoff"] | None = "cutoff" if CUTOFF in table.columns else given
    if horizon == "all" and history is None:
        raise ChoiceError(
            "--horizon all says that every row was predicted from the end of the history, and there is none.",
            [{"horizon": None}],
            "That leaves the horizon unknown. Or add --history with the earlier actuals.",
        )
    detects = is_forecast and has_dates and TIME in table.columns and options.season is None
    season = detect_season(table, history) if detects else options.season or 1
    forecasts: tuple[SimpleForecast, ...] = ()
    if is_forecast:
        forecasts = choose_simple_forecasts(season, horizon_known=horizon is not None, has_history=history is not None)
    annotator = ForecastAnnotator(season, given, forecasts, has_dates, table.name, history.name if history else "")
    scaled = table.by_series(history, tuple(annotator.outputs), annotator)
    time_kind = _time_kind(scaled, has_dates) or "position"
    order = Order(scaled, task, time_kind, "actuals", season, detects and season > 1, horizon, forecasts)
    if history is None:
        return order
    if (start := scaled.map_reduce([KNOWN_SINCE], _earliest, min)) < math.inf:
        dated = TIME in history.columns and time_kind in ("date", "datetime")
        return replace(order, scale_from="history", history=history, history_start=start if dated else None)
    if history.name == table.name and not main.options.history:
        return _add_scales(table, main, task, None, has_dates)
    raise _history_error(
        f"No row of {history.name} (--history) comes before a prediction of the same series.",
        "check that it holds the earlier actuals, and names the series and writes the times as the predictions do",
    )


def _earliest(chunk: pl.DataFrame) -> float:
    return float(chunk[KNOWN_SINCE].drop_nulls().to_numpy().min(initial=math.inf))


def _refuse_misspelt_series(table: Table) -> None:
    """In a table small enough to have been typed, names that look alike and never share a time are one series."""
    rows = table.sample([ROW, SERIES, TIME]).drop_nulls()
    if table.height > sample_size(1) or rows[SERIES].n_unique() > 500:
        return
    seen: dict[str, pl.DataFrame] = {}
    for part in rows.partition_by(SERIES):
        first = seen.setdefault(normalise_label(part[SERIES][0]), part)
        if first is not part and set(first[TIME]).isdisjoint(part[TIME]):
            one, other = quote_value(first[SERIES][0]), quote_value(part[SERIES][0])
            raise InputError(
                f"Rows {first[ROW][0]:,} and {part[ROW][0]:,} of {table.name} name the series {one} and {other}. "
                "Spell them alike if they are one series, or give them clearly different names."
            )


def _time_kind(table: Table, has_dates: bool) -> Literal["date", "datetime", "number"] | None:
    if TIME not in table.columns:
        return None
    if not has_dates:
        return "number"
    return "datetime" if (table.sample([TIME])[TIME] % DAY != 0).any() else "date"
