"""Forecasts for windows that partly overlap are compared on the times that all of them predict."""

import operator
from collections.abc import Sequence
from functools import partial

import polars as pl
from msgspec.structs import replace

from reporter.data.engine.table import CUTOFF, SERIES, TIME, Table, internal_column
from reporter.data.forecast.ordering import Order
from reporter.errors import InputError
from reporter.record.overlap import Overlap

# 1 in the rows that every model predicts. The others stay until the series have their scales and naive forecasts.
SHARED = internal_column("shared")


def differ_in_windows(shared: Table, sides: Sequence[Table], keys: Sequence[str]) -> bool:
    """Whether the tables differ only in when their series start and end. A lost series or row is no window."""
    if TIME not in keys or not shared.height:
        return False
    clocks = [key for key in (TIME, CUTOFF) if key in keys]
    columns = [*clocks, *([SERIES] if SERIES in keys else [])]
    windows = shared.map_reduce(columns, partial(_windows, clocks), partial(_joined_windows, clocks))
    return all(
        side.map_reduce(columns, partial(_not_beyond, clocks, windows), operator.add) == shared.height for side in sides
    )


def _named(chunk: pl.DataFrame) -> pl.DataFrame:
    return chunk.with_columns((pl.col(SERIES).cast(pl.String) if SERIES in chunk.columns else pl.lit("")).alias(SERIES))


def _windows(clocks: Sequence[str], chunk: pl.DataFrame) -> pl.DataFrame:
    ends = pl.col(clocks).min().name.prefix("first"), pl.col(clocks).max().name.prefix("last")
    return _named(chunk).group_by(SERIES).agg(*ends)


def _joined_windows(clocks: Sequence[str], *parts: pl.DataFrame) -> pl.DataFrame:
    firsts, lasts = ([f"{end}{clock}" for clock in clocks] for end in ("first", "last"))
    return pl.concat(parts).group_by(SERIES).agg(pl.col(firsts).min(), pl.col(lasts).max())


def _not_beyond(clocks: Sequence[str], windows: pl.DataFrame, chunk: pl.DataFrame) -> int:
    """The rows within their series' shared window, and those of a series that has none."""
    within = (
        pl.col(clock).is_between(pl.col(f"first{clock}"), pl.col(f"last{clock}")).fill_null(True) for clock in clocks
    )
    return _named(chunk).join(windows, on=SERIES, how="left").filter(*within).height


def mark_shared(table: Table, their_row: str) -> Table:
    """`their_row` is missing where the model that was joined last has no forecast."""
    inputs = [name for name in (their_row, SHARED) if name in table.columns]

    def mark(chunk: pl.DataFrame) -> pl.DataFrame:
        is_shared = chunk[their_row].is_not_null() & (chunk[SHARED] == 1 if SHARED in inputs else True)
        return is_shared.cast(pl.Int8).to_frame(SHARED)

    marked = table.derive(inputs, [SHARED], mark)
    return replace(marked, columns=tuple(dict.fromkeys(marked.columns)))


def keep_overlap(order: Order, longest: int) -> tuple[Order, Overlap | None]:
    """`longest` is the most rows that any model has."""
    if SHARED not in order.table.columns:
        return order, None
    table = order.table.where(SHARED, 1).without([SHARED])
    if order.task != "forecast" or not table.height:
        raise InputError(
            f"{table.name} and the other predictions are different test sets. Only {table.height:,} of up to "
            f"{longest:,} rows are in all of them. Score the models on the same rows; only forecasts "
            "(--task forecast) are compared where their windows overlap."
        )
    return replace(order, table=table), Overlap(rows=table.height, longest=longest)
