"""Joins predictions to their actuals and to each other."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from reporter.data.build.overlap import differ_in_windows, mark_shared
from reporter.data.build.same_rows import check_features, counts_rows, shared_features
from reporter.data.engine.table import (
    ACTUAL,
    BENCHMARK,
    CUTOFF,
    FOLD,
    ID,
    MATCHED,
    ROW,
    SERIES,
    TIME,
    WEIGHT,
    Table,
    count_missing,
    internal_column,
    is_internal,
)
from reporter.data.schema.casting import KEYS
from reporter.data.schema.schema import Role, Schema, TableSchema, TaskKind
from reporter.errors import InputError

_POSITION, _THEIR_ROW = internal_column("position"), internal_column("their row")


def join_actuals(table: Table, actuals: Table, join_keys: Sequence[Role]) -> tuple[Table, int]:
    """The joined table, and the number of actuals that no prediction matched."""
    keys = [KEYS[role] for role in join_keys]
    again = [key for key in (CUTOFF, FOLD) if key in table.columns]
    for side, its_keys in ((actuals, keys), (table, keys + again)):
        if rows := side.find_duplicate(its_keys):
            raise InputError(
                f"Rows {rows[0]:,} and {rows[1]:,} of {side.name} have the same {' and '.join(join_keys)}, so the "
                "join is ambiguous. Remove the duplicate keys, or choose others with --id, or --series and --time."
            )
    wanted = (name for name in actuals.columns if not is_internal(name) or name in (WEIGHT, BENCHMARK))
    extras = {name: name for name in wanted if name not in table.columns}
    joined = table.join(actuals, keys, {ACTUAL: ACTUAL, ROW: MATCHED, **extras}, "left")
    used = joined.count_distinct(MATCHED)
    if not used:
        raise InputError(
            f"No {' and '.join(join_keys)} of {table.name} occurs in {actuals.name}. "
            "Check that both are about the same rows, and write their keys alike."
        )
    return joined, actuals.height - used


def align_models(
    table: Table, other: Table, columns: Sequence[str], schema: Schema, source: TableSchema
) -> tuple[Table, list[str] | None]:
    """The table with the models of `other`, the rows of `source`. Other test sets are refused.

    Forecasts may differ in their windows, and the rows that they share are then marked.
    Where no key matched the rows, also the columns besides the actuals in which they agree.
    """
    main, task = schema.main, schema.task
    shared = [key for key in (ID, SERIES, TIME, CUTOFF, FOLD) if key in table.columns and key in other.columns]
    keys = _usable_key(table, other, shared)
    if keys is None and ACTUAL not in other.columns:
        raise InputError(f"{table.name} and {other.name} have no key in common. Give both a column for --id.")
    unequal = f"They have {table.height:,} and {other.height:,} rows" if table.height != other.height else ""
    may_overlap = task != "classification" and TIME in (keys or ())
    if unequal and not may_overlap:
        raise _different_sets_error(table, other, unequal)
    checked = [name for name in (ACTUAL, *(() if keys else shared)) if name in other.columns and name != FOLD]
    taken = {**{name: name for name in columns}, **{name: internal_column(name) for name in checked}, ROW: _THEIR_ROW}
    left, right = (table, other) if keys else (table.with_row_numbers(_POSITION), other.with_row_numbers(_POSITION))
    joined = left.join(right, keys or [_POSITION], taken, "inner")
    in_part = joined.height < max(table.height, other.height)
    if in_part and not (may_overlap and differ_in_windows(joined, [table, other], keys or ())):
        cause = unequal or f"Only {joined.height:,} of their {table.height:,} keys are in both"
        raise _different_sets_error(table, other, cause)
    differing = joined.map_reduce(
        [ROW, _THEIR_ROW, *checked, *map(internal_column, checked)],
        lambda chunk: _disagreements(chunk, checked, task),
        lambda earlier, later: (earlier[0] + later[0], earlier[1] or later[1]),
    )
    if differing[0]:
        what = "actuals" if checked == [ACTUAL] else "actuals or keys"
        mine, theirs = differing[1]
        cause = (
            f"Their {what} differ in {differing[0]:,} rows, first in row {mine:,} of one and {theirs:,} of the other"
        )
        raise _different_sets_error(table, other, cause)
    agreeing = [name for role, name in main.keys.items() if KEYS.get(role) in checked]
    if keys is None or (keys == [ID] and main.options.id == main.stored.id and _only_count_rows(table, other)):
        agreeing += check_features(joined, other, _THEIR_ROW, shared_features(main, source))
    if in_part:
        joined = mark_shared(table.join(other, keys or (), taken, "left"), _THEIR_ROW)
    return joined.without([_POSITION, _THEIR_ROW, *map(internal_column, checked)]), None if keys else agreeing


def _only_count_rows(*tables: Table) -> bool:
    """Such ids say no more than the position does."""
    return all(counts_rows(table.sample([ROW, ID]), ID) for table in tables)


def _usable_key(table: Table, other: Table, shared: list[str]) -> list[str] | None:
    in_time = [key for key in shared if key in (SERIES, TIME, CUTOFF)]
    choices = [[ID], in_time if TIME in shared else [], shared if {ID, TIME} & set(shared) else []]
    for keys in choices:
        usable = keys and set(keys) <= set(shared)
        if usable and not any(count_missing(side, keys) or side.find_duplicate(keys) for side in (table, other)):
            return keys
    return None


def _disagreements(chunk: pl.DataFrame, checked: Sequence[str], task: TaskKind) -> tuple[int, tuple[int, ...]]:
    differs = np.zeros(chunk.height, bool)
    for name in checked:
        mine, theirs = chunk[name], chunk[internal_column(name)]
        if name == ACTUAL and task != "classification":
            # Single precision, or the ten decimals of log_table, are the same actuals.
            differs |= ~np.isclose(_finite(mine), _finite(theirs), rtol=2e-7, atol=1e-10, equal_nan=True)
        else:
            differs |= mine.ne_missing(theirs).to_numpy()
    first = np.flatnonzero(differs)[:1].tolist()
    return int(differs.sum()), (chunk[ROW][first[0]], chunk[_THEIR_ROW][first[0]]) if first else ()


def _finite(values: pl.Series) -> np.ndarray:
    return np.nan_to_num(values.to_numpy(), nan=np.nan, posinf=np.nan, neginf=np.nan)


def _different_sets_error(table: Table, other: Table, cause: str) -> InputError:
    return InputError(
        f"{table.name} and {other.name} are different test sets. {cause}. "
        "Score the models on the same rows; if only the order differs, give both a column for --id."
    )
