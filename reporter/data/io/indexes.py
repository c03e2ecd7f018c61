"""Pairs the rows of pandas objects whose indexes hold the same labels in different orders."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from reporter.errors import InputError


class RowOrderError(InputError):
    """Position and pandas' labels pair the rows differently, and nothing shows which is meant."""


def aligned(values: Mapping[Any, Any]) -> dict[Any, Any]:
    """The values, with each pandas object in the order of the first that has the same labels.

    Labels decide only where someone must have set them all. An index that counts from 0 may be pandas' default, as in
    pd.Series(model.predict(X)), and an array may follow either order.
    """
    columns = dict(_leaves(values))
    labelled = {name: each for name, each in columns.items() if hasattr(each, "iloc")}
    moved = {}
    for name, each in labelled.items():
        leader = next(other for other in labelled if _same_labels(labelled[other].index, each.index))
        order = labelled[leader].index
        if order.equals(each.index):
            continue
        is_plain = all(hasattr(other, "iloc") or not _has_rows(other, len(order)) for other in columns.values())
        is_plain &= all(_same_labels(other.index, order) for other in labelled.values())
        if not (is_plain and order.is_unique) or _counts(order) or _counts(each.index):
            raise RowOrderError(
                f"'{leader[-1]}' and '{name[-1]}' have the same pandas index in different orders, so their rows could "
                "be paired by label or by position. For labels, reorder one, as in y_pred.loc[y_test.index]; for "
                "position, give its .to_numpy(), or both with .reset_index(drop=True)."
            )
        moved[name] = each.iloc[each.index.get_indexer(order)]
    return _replaced(values, moved)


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
