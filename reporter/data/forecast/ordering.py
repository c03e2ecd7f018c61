"""Decides whether the rows have an order, whether they are a forecast, and where their scales come from."""

import operator
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from reporter.data.column_names import is_identifier
from reporter.data.engine.table import ACTUAL, CUTOFF, ROW, SERIES, TIME, Table, count_missing, sample_size
from reporter.data.forecast.frequency import regular_gaps
from reporter.data.forecast.scales import HAS_PAST, OUTPUTS, ForecastAnnotator
from reporter.data.parse.dates import DAY
from reporter.data.parse.labels import folded
from reporter.data.parse.values import format_flag, is_text, quote_value
from reporter.data.schema.casting import Parser
from reporter.data.schema.schema import Roles
from reporter.data.schema.task import expects_forecast
from reporter.errors import InputError, RepeatedTimeError

# Scales need a series in memory at once. A regression with more rows in one series goes without them.
LONGEST_REGRESSION = 10_000_000


@dataclass(frozen=True)
class Order:
    table: Table
    is_forecast: bool = False
    time_kind: Literal["date", "datetime", "number", "position"] | None = None
    scale_from: Literal["history", "actuals"] | None = None

    @property
    def has_horizon(self) -> bool:
        return self.scale_from == "history" or (self.scale_from is not None and CUTOFF in self.table.columns)


def history_table(history: Roles, main: Parser) -> Table:
    roles = main.roles
    if "series" in roles.columns and "series" not in history.columns:
        if roles.sample[roles.columns["series"]].drop_nulls().n_unique() > 1:
            raise InputError(f"{history.name} (--history) lacks the series column '{roles.columns['series']}'. Add it.")
    elif "series" in history.columns and "series" not in roles.columns:
        names = history.sample[history.columns.pop("series")]
        if names.n_unique() > 1:
            raise InputError(f"{history.name} (--history) has several series. Name the predictions' with --series.")
    parser = Parser(history)
    parser.add(ACTUAL, history.columns["actual"])
    parser.add_keys("series", "time")
    if "time" in history.columns and "time" in roles.columns and parser.has_dates != main.has_dates:
        raise InputError(f"The times of {history.name} and {roles.name} must both be dates, or both numbers.")
    if "time" not in history.columns and "cutoff" in roles.columns:
        raise InputError(f"{history.name} (--history) needs the time column, to tell what was known at each cutoff.")
    return _bare(parser.parsed())


def put_in_order(
    table: Table, parser: Parser, *, numeric: bool, history: Table | None, training: Table | None
) -> Order:
    roles = parser.roles
    expected = numeric and expects_forecast(roles)
    if CUTOFF in table.columns and TIME not in table.columns:
        raise InputError("--cutoff needs the time of each row. Add --time COLUMN.")
    if history and not numeric:
        raise InputError("--history gives MASE its scale, and these predictions are classes. Leave it out.")
    if history and SERIES in table.columns and SERIES not in history.columns:
        table = table.without([SERIES])
    if expected and roles.options.series is None and not _keys(table):
        _refuse_unnamed_series(table, roles)
    ordered = expected or bool(history) or (numeric and _may_be_ordered(table))
    is_forecast = expected or (ordered and not roles.options.task and _looks_like_forecast(table, roles))
    if is_forecast and not history and training and TIME in table.columns and not training.repeated(_keys(training)):
        history = _bare(training)
    if ordered and (is_forecast or history or _optional_keys(table, roles) is table):
        try:
            return _scaled(table, parser, history, is_forecast)
        except RepeatedTimeError:
            if expected or history:
                raise
    table = _optional_keys(table, roles)
    return Order(table, time_kind=_time_kind(table, parser))


def _keys(table: Table) -> list[str]:
    return [key for key in (SERIES, TIME) if key in table.columns]


def _bare(table: Table) -> Table:
    return table.without(set(table.columns) - {ROW, ACTUAL, SERIES, TIME})


def _may_be_ordered(table: Table) -> bool:
    if TIME not in table.columns or (SERIES not in table.columns and table.height > LONGEST_REGRESSION):
        return False
    keys = [*_keys(table), *([CUTOFF] if CUTOFF in table.columns else [])]
    return not table.sample(keys).drop_nulls().is_duplicated().any()


def _looks_like_forecast(table: Table, roles: Roles) -> bool:
    """A date that is merely one of the columns makes a forecast only where it moves in even steps."""
    if roles.chosen("time"):
        return True
    if SERIES in table.columns and table.count_distinct(SERIES) * 2 > table.height:
        return False
    usual, gaps = table.map_reduce([TIME], lambda chunk: regular_gaps(chunk[TIME]), operator.add)
    return bool(gaps and usual >= 0.7 * gaps)


def _optional_keys(table: Table, roles: Roles) -> Table:
    """Outside forecasts, a key that was only detected must not cost rows or change the intervals."""
    unwanted = [
        key for key, role in ((SERIES, "series"), (CUTOFF, "cutoff")) if key in table.columns and not roles.chosen(role)
    ]
    if TIME in table.columns and not roles.chosen("time") and count_missing(table, [TIME]):
        unwanted.append(TIME)
    return table.without(unwanted) if unwanted else table


def _scaled(table: Table, parser: Parser, history: Table | None, is_forecast: bool) -> Order:
    roles = parser.roles
    if SERIES in table.columns and TIME in table.columns:
        _refuse_misspelt_series(table)
    scaler = ForecastAnnotator(roles.options.season or 1, parser.has_dates, table.name, history.name if history else "")
    scaled = table.by_series(history, OUTPUTS, scaler)
    order = Order(scaled, is_forecast, _time_kind(scaled, parser) or "position", "actuals")
    if history is None:
        return order
    if scaled.map_reduce([HAS_PAST], lambda chunk: bool(chunk[HAS_PAST].any()), operator.or_):
        return replace(order, scale_from="history")
    if history.name == table.name and not roles.options.history:
        return _scaled(table, parser, None, is_forecast)
    raise InputError(
        f"No row of {history.name} (--history) comes before a prediction of the same series. "
        "Check that it holds the earlier actuals, and names the series and writes the times as the predictions do."
    )


def _refuse_unnamed_series(table: Table, roles: Roles) -> None:
    """Rows without times are one series, unless a column's equal groups are far more like series than the whole."""
    columns = [name for name in roles.free() if is_text(roles.sample[name]) or is_identifier(name)]
    columns = [name for name in columns if name in table.columns and roles.sample[name].n_unique() > 1][:50]
    rows = table.sample([ACTUAL, *columns])
    # A sample keeps the order of rows, but not their seasons.
    if rows.height < table.height and roles.options.season:
        return
    change = pl.col(ACTUAL).diff(roles.options.season or 1).abs().fill_nan(None)
    for name in columns:
        sizes = rows[name].unique_counts().to_numpy()
        is_balanced = sizes.min() >= max(3, 0.7 * sizes.max())
        if is_balanced and rows.select(2 * change.over(name).mean() < change.mean()).item():
            raise InputError(
                f"'{name}' seems to name several series in {table.name}. "
                f"Say {format_flag('--series', name)}, or --series '' if the rows are one series."
            )


def _refuse_misspelt_series(table: Table) -> None:
    """In a table small enough to have been typed, names that look alike and never share a time are one series."""
    rows = table.sample([ROW, SERIES, TIME]).drop_nulls()
    if table.height > sample_size(1) or rows[SERIES].n_unique() > 500:
        return
    seen: dict[str, pl.DataFrame] = {}
    for part in rows.partition_by(SERIES):
        first = seen.setdefault(folded(part[SERIES][0]), part)
        if first is not part and set(first[TIME]).isdisjoint(part[TIME]):
            one, other = quote_value(first[SERIES][0]), quote_value(part[SERIES][0])
            raise InputError(
                f"Rows {first[ROW][0]:,} and {part[ROW][0]:,} of {table.name} name the series {one} and {other}. "
                "Spell them alike if they are one series, or give them clearly different names."
            )


def _time_kind(table: Table, parser: Parser) -> Literal["date", "datetime", "number"] | None:
    if TIME not in table.columns:
        return None
    if not parser.has_dates:
        return "number"
    return "datetime" if (table.sample([TIME])[TIME] % DAY != 0).any() else "date"
