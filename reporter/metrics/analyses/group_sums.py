"""Sums by group and block, and tests of any function of their means."""

from collections.abc import Callable, Mapping, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from reporter.dataset import Array, Batch, Floats, Grouping
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import Blocks
from reporter.metrics.core.terms import OneHotTerm
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import scan

MIN_ROWS = 30
# Fewer degrees of freedom say too little about the variance.
MIN_FREEDOM = 2
_CROSSED_CELLS = 100

# One table of groups: by a column, a pair of columns, or none for all rows together.
Columns = tuple[Grouping, ...]
# By name, with the group first: then the block for a term, or the category for a one-hot term. "rows" has neither.
Sums = dict[str, Array]
Terms = Mapping[str, Array | OneHotTerm]


def searchable(evaluator: Evaluator) -> list[Grouping]:
    return [grouping for grouping in evaluator.dataset.groupings if grouping.kind != "fold"]


def cells(columns: Columns) -> int:
    return prod(len(grouping.labels) for grouping in columns)


def sum_by_groups(evaluator: Evaluator, tables: Sequence[Columns], terms_of: Callable[[Batch], Terms]) -> list[Sums]:
    """One pass for all the tables. Small ones are crossed, since a row takes as long to add to any of them."""
    crossed, places = list[Columns](), []
    for columns in tables:
        wider = (*crossed[-1], *columns) if crossed else ()
        if wider and cells(wider) <= _CROSSED_CELLS and len({each.column for each in wider}) == len(wider):
            crossed[-1] = wider
        else:
            crossed.append(columns)
        places.append(len(crossed) - 1)
    summed = _sum(evaluator, crossed, terms_of)
    return [regrouped(summed[at], crossed[at], columns) for at, columns in zip(places, tables, strict=True)]


def _sum(evaluator: Evaluator, tables: Sequence[Columns], terms_of: Callable[[Batch], Terms]) -> list[Sums]:
    context, blocks = evaluator.context, evaluator.context.blocks

    def summarise(batch: Batch) -> dict[int, Sums]:
        rows, terms = context.view(batch, batch.predictions[0]), {"weight": None, **terms_of(batch)}
        block, found = blocks.assign(batch, few=True), {}
        for position, columns in enumerate(tables):
            groups = cells(columns)
            group = np.zeros(len(block), np.min_scalar_type(groups))
            for grouping in columns:
                group *= len(grouping.labels)
                group += batch.groups[grouping.column].astype(group.dtype, copy=False)
            group = group.astype(np.intp)
            cell = group * blocks.few + block
            found[position] = sums = {
                name: rows.sums(term, group, groups)[:, None]
                if isinstance(term, OneHotTerm)
                else rows.sums(term, cell, groups * blocks.few).reshape(groups, -1)
                for name, term in terms.items()
            }
            sums["rows"] = sums["weight"].sum(axis=1) if rows.weights is None else np.bincount(group, minlength=groups)
        return found

    needed = sorted({grouping.column for columns in tables for grouping in columns})
    found = scan(evaluator.dataset, summarise, needed) if tables else {}
    return [found[position] for position in range(len(tables))]


def regrouped(sums: Sums, columns: Columns, wanted: Columns) -> Sums:
    """A table's sums by some of its columns, in any order."""
    shape, kept = [len(each.labels) for each in columns], [columns.index(each) for each in wanted]

    def added_up(each: Array) -> Array:
        grid = np.moveaxis(each.reshape((*shape, *each.shape[1:])), kept, range(len(kept)))
        return grid.reshape(cells(wanted), -1, *each.shape[1:]).sum(axis=1)

    return {name: added_up(each) for name, each in sums.items()}


def stacked(tables: Sequence[Sums]) -> Sums:
    return {name: np.concatenate([each[name] for each in tables]) for name in tables[0]}


def the_rest(sums: Sums, axis: int = 0) -> Sums:
    """For each group, the sums of the other groups along an axis."""
    return {name: each.sum(axis=axis, keepdims=True) - each for name, each in sums.items()}


class Means:
    """Each term's mean in each group, as an attribute: a column, or with `leave_out` one for each block left out."""

    def __init__(self, sums: Sums, leave_out: bool = False) -> None:
        self._sums, self._leave_out, self.rows = sums, leave_out, sums["rows"][:, None]
        self._weight = self._total("weight")

    def _total(self, name: str) -> Array:
        total = self._sums[name].sum(axis=1, keepdims=True)
        return total - self._sums[name] if self._leave_out else total

    def __getattr__(self, name: str) -> Floats:
        if name not in self._sums:
            raise AttributeError(name)
        sums = self._sums[name]
        if sums.ndim == 3:
            mean = sums[:, 0] / self._sums["weight"].sum(axis=1, keepdims=True)
        else:
            mean = self._total(name) / self._weight
        setattr(self, name, mean)
        return mean


class Test(NamedTuple):
    """One-sided and not yet corrected, in a column with a row for each group. `p_value` is NaN where there is none."""

    statistic: Floats
    p_value: Floats

    def and_also(self, other: "Test") -> "Test":
        return Test(np.minimum(self.statistic, other.statistic), np.maximum(self.p_value, other.p_value))


def rounded(statistic: float) -> float:
    """For ordering, so that equal statistics stay equal however their sums were added up."""
    return float(f"{statistic:.8g}")


class Sides:
    """Each group beside the rows that it is compared with."""

    def __init__(self, blocks: Blocks, these: Sums, others: Sums) -> None:
        self.blocks, self.these, self.others = blocks, Means(these), Means(others)
        self._left_out = Means(these, leave_out=True), Means(others, leave_out=True)
        self._occupied = [1e-12 * side["weight"].sum(axis=1) < side["weight"].T for side in (these, others)]

    def test(self, excess: Callable[[Means, Means], Array], least_variance: Any = 0) -> Test:
        """Whether `excess` is above zero, by the jackknife, which stays honest where a few blocks hold most rows."""
        value = excess(self.these, self.others)
        influence = (value - excess(*self._left_out)).T
        known = np.isfinite(influence).all(axis=0)
        influence = np.where(known, influence, 0)
        error, freedom = self.blocks.spread(influence, self._occupied[0] | self._occupied[1])
        for occupied in self._occupied:
            freedom = np.minimum(freedom, self.blocks.spread(influence * occupied, occupied)[1])
        variance = np.fmax(np.square(error)[:, None], least_variance) + np.square(1e-9 * value)
        statistic = np.nan_to_num(value / np.sqrt(variance))
        tested = np.where(known & (freedom >= MIN_FREEDOM), freedom, np.nan)
        return Test(statistic, intervals.upper_tail(statistic, tested[:, None]))
