"""What the actuals say about the rows that have no prediction. Its passes are made only where there are such rows."""

import operator
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from reporter.data.build.validation import Requirements, RowCounts, count_rows, distinct_series
from reporter.data.engine.table import ACTUAL, MATCHED, SERIES, WEIGHT, Distinct, Table
from reporter.dataset import Array
from reporter.record.unpredicted import Stake, Unpredicted

_CLASSES_KEPT = 5
# From the actuals, their weights, and whether each lacks a prediction, to an array that adds up over chunks.
Sums = Callable[[Array, Array, Array], Array]


def describe_unpredicted(
    table: Table, requirements: Requirements, counts: RowCounts, classes: Sequence[str] | None
) -> Unpredicted | None:
    """`classes` name the actuals' codes, in a classification."""
    if not counts.unpredicted:
        return None
    share = counts.unpredicted / (counts.unpredicted + counts.rows)
    add_up = partial(_add_up, table, requirements)
    with np.errstate(all="ignore"):
        stakes = _class_stakes(add_up, classes, share) if classes else _amount_stakes(add_up, share)
    lost_series = _count_series(table, requirements) - (counts.count_series() or 0) if counts.series else 0
    return Unpredicted(rows=counts.unpredicted, share=share, lost_series=lost_series, stakes=stakes)


def describe_unmatched(expected: Table | None, classes: Sequence[str] | None) -> Unpredicted | None:
    """The same for the rows of a table of actuals that no prediction was joined to."""
    if expected is None:
        return None
    requirements = Requirements((), (MATCHED,), WEIGHT in expected.columns, joined=False)
    return describe_unpredicted(expected, requirements, count_rows(expected, requirements, [], []), classes)


def _add_up(table: Table, requirements: Requirements, sums: Sums) -> Array:
    def work(chunk: pl.DataFrame) -> Array:
        rows, unpredicted = requirements.scorable(chunk)
        weight = rows[WEIGHT].to_numpy() if requirements.weighted else np.ones(rows.height)
        with np.errstate(all="ignore"):
            return sums(rows[ACTUAL].to_numpy(), weight, unpredicted)

    return table.map_reduce(requirements.columns, work, operator.add)


def _count_series(table: Table, requirements: Requirements) -> int:
    def work(chunk: pl.DataFrame) -> Distinct:
        return distinct_series(requirements.scorable(chunk)[0][SERIES])

    return len(table.map_reduce(requirements.columns, work, Distinct.merge).values())


def _class_stakes(add_up: Callable[[Sums], Array], classes: Sequence[str], share: float) -> list[Stake]:
    def sums(actual: Array, weight: Array, unpredicted: Array) -> Array:
        parts = (weight * unpredicted, weight, weight**2)
        return np.column_stack([np.bincount(actual, part, len(classes)) for part in parts])

    by_class = {label: each for label, each in zip(classes, add_up(sums), strict=True) if each[1]}
    stakes = [
        Stake(of="class", label=label, share=float(each[0] / each[1]), p_value=_chance(each, share, len(by_class)))
        for label, each in by_class.items()
    ]
    return sorted(stakes, key=lambda stake: (stake.p_value, -stake.share))[:_CLASSES_KEPT]


def _amount_stakes(add_up: Callable[[Sums], Array], share: float) -> list[Stake]:
    weight, signed, absolute, negatives = add_up(
        lambda actual, weight, _: np.array([weight.sum(), weight @ actual, weight @ abs(actual), (actual < 0).sum()])
    )
    # In this unit the fourth powers stay in range.
    mean, unit = signed / weight, absolute / weight

    def sums(actual: Array, weight: Array, unpredicted: Array) -> Array:
        parts = (weight * actual / unit, weight * ((actual - mean) / unit) ** 2)
        return np.array([[part[unpredicted].sum(), part.sum(), part @ part] for part in parts])

    total, spread = add_up(sums)
    stakes = []
    if not negatives and total[1] > 0:
        stakes.append(Stake(of="total", share=float(total[0] / total[1]), p_value=_chance(total, share, 2)))
    # Equal actuals may differ from their mean by rounding.
    if spread[1] > 1e-24 * weight:
        stakes.append(Stake(of="spread", share=float(spread[0] / spread[1]), p_value=_chance(spread, share, 2)))
    return stakes


def _chance(sums: Array, share: float, tests: int) -> float:
    """That rows lost at random hold so much: a binomial tail, in which unequal parts count as fewer equal ones."""
    from scipy.special import betainc

    lost, whole, squares = sums
    parts, lost_parts = whole**2 / squares, lost * whole / squares
    chance = betainc(lost_parts, max(parts - lost_parts, 0) + 1, share) if lost_parts > 0 else 1
    return float(np.fmin(tests * chance, 1))
