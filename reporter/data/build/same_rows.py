"""Whether the features of two tables that were paired by position bear out that their rows are the same."""

from collections.abc import Sequence
from functools import partial
from typing import Literal

import polars as pl

from reporter.data import column_names as names
from reporter.data.engine.table import ROW, Table
from reporter.data.parse.dates import holds_dates
from reporter.data.parse.values import as_key, format_flag, format_list
from reporter.data.schema.schema import TableSchema
from reporter.errors import InputError

_MOST_COLUMNS = 12
# Columns agree where they differ this much less often than in rows paired at random.
_TOLERANCE = 0.01
_INDEX = frozenset({"index", "idx", "unnamed"})
Evidence = Literal["agrees", "differs", "none"]


def shared_features(one: TableSchema, other: TableSchema) -> list[str]:
    """The columns of both that describe a row, and not what a model made of it. Ids come first."""
    outputs = one.output_columns | other.output_columns
    shared = [
        name
        for name in one.unused
        if name in other.unused
        and name not in outputs
        and not names.is_about_results(name)
        and all(_varies(table.sample[name]) for table in (one, other))
    ]
    return sorted(shared, key=lambda name: not names.is_identifier(name))[:_MOST_COLUMNS]


def check_features(joined: Table, other: Table, their_row: str, columns: Sequence[str]) -> list[str]:
    """The columns that agree in a sample of the pairs. An id that differs, or half of the columns, refuses them."""
    if not columns:
        return []
    mine = joined.sample([ROW, their_row, *columns]).sort(their_row)
    theirs = other.map_reduce([ROW, *columns], partial(_rows_among, mine[their_row]), lambda *both: pl.concat(both))
    mine, theirs = _as_keys(mine), theirs.sort(ROW)
    # A frame's index may have been reset in one table alone.
    counting = {
        name
        for name in columns
        if counts_rows(mine, name) + counts_rows(theirs, name) >= (1 if _INDEX.intersection(names.words(name)) else 2)
    }
    found = {name: "none" if name in counting else _evidence(mine[name], theirs[name]) for name in columns}
    agreeing, differing = ([name for name in columns if found[name] == each] for each in ("agrees", "differs"))
    if not differing or (len(differing) < len(agreeing) and not any(_is_id(mine[name]) for name in differing)):
        return agreeing
    at = (mine[differing[0]] != theirs[differing[0]]).arg_true()[0]
    keys = [name for name in differing if mine[name].n_unique() == mine.height and not (_numbers(mine[name]) % 1).max()]
    raise InputError(
        f"{joined.name} and {other.name} are different test sets. Their actuals agree row by row, but they differ in "
        f"{format_list(differing)}, as in row {mine[ROW][at]:,} of one and {theirs[ROW][at]:,} of the other. "
        "Score the models on the same rows. If they are, name what identifies a row in both, "
        f"as in {format_flag('--id', keys[0] if keys else 'COLUMN')}."
    )


def counts_rows(rows: pl.DataFrame, column: str) -> bool:
    """Whether the column only numbers the rows of its table, from 0 or 1."""
    return (rows[ROW] - _numbers(rows[column])).unique().to_list() in ([0], [1])


def _varies(values: pl.Series) -> bool:
    return not values.dtype.is_nested() and values.dtype != pl.Object and values.drop_nulls().n_unique() > 1


def _rows_among(rows: pl.Series, chunk: pl.DataFrame) -> pl.DataFrame:
    return _as_keys(chunk.filter(chunk[ROW].is_in(rows.implode())))


def _as_keys(frame: pl.DataFrame) -> pl.DataFrame:
    """As text, since one table may come from a CSV file and the other from a frame."""
    return pl.DataFrame([each if each.name == ROW else as_key(each).alias(each.name) for each in frame])


def _numbers(text: pl.Series) -> pl.Series:
    return text.cast(pl.Float64, strict=False)


def _is_id(values: pl.Series) -> bool:
    return names.is_identifier(values.name) and 2 * values.n_unique() > len(values)


def _evidence(mine: pl.Series, theirs: pl.Series) -> Evidence:
    """Each model may have scaled, coded or filled in a feature in its own way."""
    known = mine.is_not_null() & theirs.is_not_null()
    mine, theirs = mine.filter(known), theirs.filter(known)
    distinct = mine.n_unique(), theirs.n_unique()
    if min(distinct) < 2:
        return "none"
    one, other = _numbers(mine), _numbers(theirs)
    numeric = not (one.has_nulls() or other.has_nulls())
    unequal = (mine != theirs).sum()
    if _is_id(mine):
        return "differs" if unequal else "agrees"
    by_chance = 1 - ((mine.unique_counts().to_numpy() / len(mine)) ** 2).sum()
    if unequal <= _TOLERANCE * by_chance * len(mine):
        return "agrees"
    pairs = pl.DataFrame({"mine": mine, "theirs": theirs}).n_unique()
    is_recoded = 2 * pairs <= len(mine) and pairs == max(distinct)
    if is_recoded or (numeric and abs(pl.select(pl.corr(one, other, method="spearman")).item()) >= 1 - _TOLERANCE):
        # Any two sorted columns keep step.
        return "none" if one.is_sorted() and numeric else "agrees"
    # Codes beside words, and the times at which the rows were scored.
    if one.has_nulls() != other.has_nulls() or (holds_dates(mine) and set(mine).isdisjoint(theirs)):
        return "none"
    return "differs"
