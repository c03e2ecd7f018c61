"""Pairs the rows of pandas objects whose indexes hold the same labels in different orders."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl

from reporter.errors import InputError

# In standard errors.
_RELATED, _UNRELATED = 5, 3.5
_ROWS_COMPARED, _COLUMNS_COMPARED = 20_000, 30


class RowOrderError(InputError):
    """Position and pandas' labels pair the rows differently, and nothing shows which is meant."""


def aligned(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """The values, with each pandas object in the order of the first that shares its labels.

    Labels decide where someone must have set them all. An index that counts from 0 may be pandas' default, as in
    pd.Series(model.predict(X)), so then the values must show which pairing is meant. An array may follow either order.
    """
    columns = dict(_leaves(values))
    labelled = {name: each for name, each in columns.items() if hasattr(each, "iloc")}
    moved = {}
    for name, each in labelled.items():
        leader = next(other for other in labelled if _share_labels(labelled[other].index, each.index))
        first, order = labelled[leader], labelled[leader].index
        if order.equals(each.index):
            continue
        if order.is_unique and _same_labels(order, each.index):
            by_label = each.iloc[each.index.get_indexer(order)]
            are_set = not (_counts(order) or _counts(each.index))
            kept, reordered = (np.nan if are_set else _relation(first, rows) for rows in (each, by_label))
            if kept > _RELATED and reordered < _UNRELATED:
                continue
            is_plain = all(hasattr(other, "iloc") or not _has_rows(other, len(order)) for other in columns.values())
            is_plain &= all(_same_labels(other.index, order) for other in labelled.values())
            if is_plain and (are_set or (reordered > _RELATED and kept < _UNRELATED)):
                moved[name] = by_label
                continue
        raise RowOrderError(
            f"'{leader[-1]}' and '{name[-1]}' have the same pandas labels in different orders, so their rows could "
            "be paired by label or by position. For labels, reorder one, as in y_pred.loc[y_test.index]; for "
            "position, give its .to_numpy(), or both with .reset_index(drop=True)."
        )
    return _replaced(values, moved)


def _relation(one: Any, other: Any) -> float:
    """The strongest rank correlation between a column of each, in standard errors. Rows paired wrongly show none."""
    ours, theirs = _ranks(one), _ranks(other)
    return max((abs(a @ b) * np.sqrt(len(a)) for a in ours for b in theirs), default=np.nan)


def _ranks(table: Any) -> list[np.ndarray]:
    """Centred, with length 1. A sorted column is left out, since it follows any trend in the other table."""
    table = (table.to_frame() if table.ndim == 1 else table).iloc[:: 1 + len(table) // _ROWS_COMPARED]
    found = []
    for _, column in table.iloc[:, :_COLUMNS_COMPARED].items():
        with suppress(TypeError, ArithmeticError):
            ranks = pl.Series(column.factorize(sort=True)[0]).rank().to_numpy() - (len(column) + 1) / 2
            if (np.diff(ranks) < 0).any() and (np.diff(ranks) > 0).any():
                found.append(ranks / np.linalg.norm(ranks))
    return found


def _leaves(values: Mapping[Any, Any], path: tuple[Any, ...] = ()) -> Iterator[tuple[tuple[Any, ...], Any]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, (*path, name))
        elif _holds_series(value):
            yield from _leaves(dict(enumerate(value)), (*path, name))
        else:
            yield (*path, name), value


def _replaced(values: Mapping[Any, Any], moved: Mapping[Any, Any], path: tuple[Any, ...] = ()) -> dict[Any, Any]:
    def one(place: tuple[Any, ...], value: Any) -> Any:
        if _holds_series(value):
            return list(_replaced(dict(enumerate(value)), moved, place).values())
        return _replaced(value, moved, place) if isinstance(value, Mapping) else moved.get(place, value)

    return {name: one((*path, name), value) for name, value in values.items()}


def _holds_series(value: Any) -> bool:
    return isinstance(value, list | tuple) and 0 < len(value) < 1_000 and any(hasattr(each, "iloc") for each in value)


def _share_labels(one: Any, other: Any) -> bool:
    """All of them, or most where someone set both. Labels that only slide, as those of a lagged series do, are none."""
    if _same_labels(one, other):
        return True
    if len(one) != len(other) or one.nlevels != other.nlevels or _counts(one) or _counts(other):
        return False
    ours, theirs = one[one.isin(other)], other[other.isin(one)]
    return len(ours) > len(one) / 2 and not ours.equals(theirs)


def _same_labels(one: Any, other: Any) -> bool:
    if one is other or one.equals(other):
        return True
    return len(one) == len(other) and one.nlevels == other.nlevels and one.isin(other).all() and other.isin(one).all()


def _counts(index: Any) -> bool:
    return index.dtype.kind in "iu" and np.array_equal(index, np.arange(len(index)))


def _has_rows(value: Any, count: int) -> bool:
    if isinstance(value, list | tuple | range):
        return len(value) == count
    return tuple(getattr(value, "shape", ()))[:1] == (count,)
