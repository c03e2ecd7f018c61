"""The population stability index of a column, with its interval and the level that chance alone gives it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from msgspec import Struct
from scipy.special import chdtri, fdtri

from reporter.dataset import Floats
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import Blocks
from reporter.record.reference import Shift

# Categories that either table is expected to show less often are pooled.
_FEWEST_EXPECTED = 5
_FEWEST_ROWS = 20
# In small samples the logarithm gives PSI a longer tail than chi-square's: by this much, over the rows in a bin.
_SMALL_SAMPLE = 3
# How many times the reference's variance a later period may have by chance.
_WILDER = 5


class Table(Struct, frozen=True):
    """What the variance of one table's shares depends on, besides their sums."""

    blocks: Blocks
    # As many rows of equal weight would be worth as much.
    effective_rows: float
    # The rows, or the weight where it counts repeated rows.
    size: float
    weighted: bool
    # From the first time to the last.
    span: float = 0


class _Excess(NamedTuple):
    """The part of PSI's mean under chance that dependence or weights add."""

    mean: float = 0
    # How many directions it is spread over, and the degrees of freedom of its estimate.
    directions: float = 1
    freedom: float = np.inf


class Shares:
    """A column's weight by block and bin, in one table."""

    def __init__(self, table: Table, sums: Floats) -> None:
        self.table, self.sums, weights = table, sums, sums.sum(axis=1)
        self.occupied, self.values = weights > 0, sums.sum(axis=0) / weights.sum()
        self.influence = (sums - np.outer(weights, self.values)) / weights.sum()

    def spread(self, influence: Floats) -> tuple[Any, Any]:
        return self.table.blocks.spread(influence, self.occupied)

    def excess(self, pooled: Floats) -> _Excess | None:
        """Rao and Scott's design effect. None where the blocks are too few to show it."""
        table = self.table
        if not table.blocks.dependent and not table.weighted:
            return _Excess()
        error, freedom = self.spread(self.influence)
        if np.max(freedom) < 1:
            return None
        parts = np.square(error) / pooled
        mean = parts.sum() - (self.values * (1 - self.values) / pooled).sum() / table.effective_rows
        if mean <= 0:
            return _Excess()
        freedom = parts.sum() / (parts / np.maximum(freedom, 1)).sum()
        if table.blocks.over_time:  # a level that wanders moves the bins together
            return _Excess(mean, 1, freedom)
        scaled = self.influence / np.sqrt(pooled)
        own = self.values / np.sqrt(pooled)
        covariance = scaled.T @ scaled - (np.diag(self.values / pooled) - np.outer(own, own)) / table.effective_rows
        # The far tail follows the widest direction, so all are taken to be as wide.
        directions = max(mean / max(np.linalg.eigvalsh(covariance)[-1], mean / len(pooled)), 1)
        return _Excess(mean, directions, freedom * directions)


def shift(reference: Shares, now: Shares, kind: Literal["numbers", "categories"], columns: int) -> Shift:
    """The last bin is for missing values. `columns` is the number of columns that the report tests."""
    found = Shift(value=None)
    if reference.values[-1] or now.values[-1]:
        found.missing = float(reference.values[-1]), float(now.values[-1])
    if kind == "categories":
        found.new = float(now.values[:-1][reference.values[:-1] == 0].sum())
    elif reference.values[:-1].any() and now.values[:-1].any():
        below = [np.cumsum(side.values[:-1]) / side.values[:-1].sum() for side in (reference, now)]
        middle = int(np.argmin(np.abs(below[0] - 0.5)))
        found.above = max(1 - float(below[0][middle]), 0), max(1 - float(below[1][middle]), 0)
    sides = _pooled(reference, now, _FEWEST_EXPECTED if kind == "categories" else 0)
    p, q = (_floored(*pair) for pair in (sides, sides[::-1]))
    found.value = float((q - p) @ np.log(q / p))
    _add_chance(found, *sides, (np.log(p / q) + 1 - q / p, np.log(q / p) + 1 - p / q), columns)
    return found


def _mean_shares(reference: Shares, now: Shares) -> Floats:
    rows = [side.table.effective_rows for side in (reference, now)]
    return np.average([reference.values, now.values], axis=0, weights=rows)


def _pooled(reference: Shares, now: Shares, fewest: int) -> tuple[Shares, Shares]:
    """Without the bins that neither table has, and with the rare ones as one."""
    rows = min(side.table.effective_rows for side in (reference, now))
    # A category that fills much of the smaller table is not rare, however large the other is.
    common = np.maximum(reference.values, now.values) * rows >= fewest

    def pooled(sums: Floats) -> Floats:
        return np.column_stack([sums[:, common], sums[:, ~common].sum(axis=1)])

    before, after = pooled(reference.sums), pooled(now.sums)
    used = before.sum(axis=0) + after.sum(axis=0) > 0
    return Shares(reference.table, before[:, used]), Shares(now.table, after[:, used])


def _floored(side: Shares, other: Shares) -> Floats:
    """An empty bin counts as half a row, but as no larger a share than the other table has there."""
    return np.where(side.values > 0, side.values, np.minimum(0.5 / side.table.size, other.values))


def _excess(reference: Shares, now: Shares) -> _Excess | None:
    pooled, tables = _mean_shares(reference, now), (reference.table, now.table)
    before, after = reference.excess(pooled), now.excess(pooled)
    if before and all(each.blocks.over_time and each.span for each in tables):
        # Had nothing changed, these rows would wander much as the reference does. Wider swings may be the shift itself.
        alike = before.mean * max(tables[0].span / tables[1].span, tables[0].effective_rows / tables[1].effective_rows)
        own = np.clip(after.mean if after else 0, alike, _WILDER * alike)
        return before._replace(mean=before.mean + own)
    if not before or not after:
        return None
    if not (mean := before.mean + after.mean):
        return _Excess()
    directions = sum(each.mean * each.directions for each in (before, after)) / mean
    return _Excess(mean, directions, mean**2 / sum(each.mean**2 / each.freedom for each in (before, after)))


def _add_chance(found: Shift, reference: Shares, now: Shares, slopes: tuple[Floats, Floats], columns: int) -> None:
    """Under chance PSI is a scaled chi-square, plus an F for the excess. Its root is about normal beyond that."""
    sides, bins = (reference, now), len(now.values)
    rows = min(side.table.effective_rows for side in sides)
    if rows < _FEWEST_ROWS:
        found.cause = "too-few-rows"
        return
    unit, value = sum(1 / side.table.effective_rows for side in sides), found.value or 0

    def longer(excess: _Excess) -> float:
        independent_rows = rows / (1 + excess.mean / (unit * max(bins - 1, 1)))
        return 1 + _SMALL_SAMPLE * bins / max(independent_rows, _FEWEST_ROWS)

    def level(chance: float, excess: _Excess) -> float:
        added = excess.mean and excess.mean * fdtri(excess.directions, excess.freedom, 1 - chance)
        return float(longer(excess) * (unit * chdtri(max(bins - 1, 1), chance) + added))

    found.beyond_sampling = value > level(0.05 / columns, _Excess())
    if (excess := _excess(reference, now)) is None:
        found.cause = "too-few-blocks"
        return
    found.chance = level(0.05 / columns, excess)
    found.beyond_chance = value > found.chance
    added = intervals.critical_value(excess.freedom) * np.sqrt(excess.mean / excess.directions)
    reach = np.sqrt(longer(excess)) * np.hypot(intervals.Z * np.sqrt(unit), added)
    if found.beyond_chance:
        spreads = [side.spread(side.influence @ slope) for side, slope in zip(sides, slopes, strict=True)]
        ends = [error * intervals.critical_value(max(freedom, 1)) for error, freedom in spreads]
        reach = max(reach, np.hypot(*ends) / (2 * np.sqrt(value)))
    # The noise in all other directions than the shift's own only adds to PSI.
    least = np.sqrt(max(value - max(level(0.025, excess) - reach**2, 0), 0))
    found.low, found.high = float(max(least - reach, 0) ** 2), float((np.sqrt(value) + reach) ** 2)
    found.method = "bounds"
