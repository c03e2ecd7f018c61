"""A rate or a mean in every group, from sums by group and block, with bounds at any level."""

from typing import Any, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace
from scipy.special import betaincinv, ndtri, stdtrit

from reporter.dataset import Array, Floats
from reporter.metrics.analyses.group_sums import MIN_ROWS
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import MIN_BLOCKS, Blocks
from reporter.metrics.estimation.proportions import allow_for_dependence, effective_trials
from reporter.record.measure import Cause, Measure

TAIL = 0.025


class ByGroup(Struct, frozen=True):
    """Each array has an entry for each group."""

    # NaN where the group has no row that counts.
    value: Floats
    # How many equal and independent rows the group's are worth, going by their weights alone.
    size: Floats
    error: Floats
    freedom: Floats
    # In how many blocks the group has rows.
    occupied: Array
    dependent: bool

    def bounds(self, groups: Array, tail: Any) -> tuple[Floats, Floats]:
        """Each with a chance of `tail` to be on the wrong side of the group's true value."""
        raise NotImplementedError

    def measures(self, undefined: Cause | None = None) -> list[Measure]:
        """With each group's own 95% interval."""
        raise NotImplementedError

    def only(self, kept: Array) -> Self:
        cut: dict[str, Any] = {name: each[kept] for name, each in asdict(self).items() if isinstance(each, np.ndarray)}
        return replace(self, **cut)

    def _measure(self, group: int, low: float, high: float, **known: Any) -> Measure:
        value = float(self.value[group])
        if self.dependent and (self.occupied[group] < MIN_BLOCKS or self.freedom[group] < 1):
            return Measure(value=value, cause="too-few-blocks")
        return Measure(value=value, low=min(float(low), value), high=max(float(high), value), **known)


def _influence(sums: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """Each group's weighted mean, and by block and group the influence on it."""
    total = weights.sum(axis=1, keepdims=True)
    mean = sums.sum(axis=1, keepdims=True) / total
    return mean[:, 0], np.nan_to_num((sums - mean * weights) / total).T


class Rates(ByGroup, frozen=True):
    @classmethod
    def of(cls, blocks: Blocks, counted: Floats, others: Floats) -> "Rates":
        """Both hold, by group, the sum of the weights in each block and last the sum of their squares."""
        trials = counted + others
        weights = trials[:, :-1]
        value, influence = _influence(counted[:, :-1], weights)
        error, freedom = blocks.spread(influence, (weights > 0).T)
        size = effective_trials(value, weights.sum(axis=1), np.array([counted[:, -1], trials[:, -1]]))
        return cls(value, np.nan_to_num(size), error, freedom, np.count_nonzero(weights, axis=1), blocks.dependent)

    def _trials(self, groups: Array, tail: Any) -> Floats:
        if not self.dependent:
            return self.size[groups]
        freedom = np.maximum(self.freedom[groups], 1)
        # Few blocks cost more in a far tail than in the one that `allow_for_dependence` has in mind.
        further = stdtrit(freedom, tail) / ndtri(tail) * intervals.Z / intervals.critical_value(freedom)
        trials = allow_for_dependence(self.size[groups], self.value[groups], self.error[groups] * further, freedom)
        return np.where(self.freedom[groups] < 1, 1, trials)

    def bounds(self, groups: Array, tail: Any) -> tuple[Floats, Floats]:
        """Clopper and Pearson's, since Wilson's are far too narrow for a small group in a far tail."""
        trials, share = self._trials(groups, tail), self.value[groups]
        hits, misses = share * trials, (1 - share) * trials
        low = np.where(hits > 0, betaincinv(hits, misses + 1, tail), 0)
        high = np.where(misses > 0, 1 - betaincinv(misses, hits + 1, tail), 1)
        return low, high

    def measures(self, undefined: Cause | None = None) -> list[Measure]:
        low, high = intervals.wilson(self.value, self._trials(np.arange(len(self.value)), TAIL))
        return [
            self._measure(group, low[group], high[group], method="wilson")
            if self.size[group]
            else Measure(value=None, cause=undefined)
            for group in range(len(self.value))
        ]


class Means(ByGroup, frozen=True):
    # The variance of a row among the larger groups.
    usual: float
    # By how much the lower and the upper bound reach further, for values more extreme than were seen.
    below: Floats
    above: Floats

    @classmethod
    def of(cls, blocks: Blocks, sums: Floats, squares: Floats, weights: Floats, least_variance: Any = 0) -> "Means":
        """`sums` and `squares` are by group and block; `weights` also has the sum of their squares, last."""
        total = weights[:, :-1].sum(axis=1)
        size = total**2 / weights[:, -1]
        (value, influence), has_rows = _influence(sums, weights[:, :-1]), weights[:, :-1] > 0
        (error, freedom), occupied = blocks.spread(influence, has_rows.T), has_rows.sum(axis=1)
        skews = map(intervals.skewness, influence.T)
        below, above = np.array([intervals.stretched(1, 1, *each) for each in zip(skews, occupied, strict=True)]).T
        variance, large = np.maximum(squares.sum(axis=1) / total - value**2, 0), size >= MIN_ROWS
        overall = max(squares.sum() / total.sum() - (sums.sum() / total.sum()) ** 2, 0)
        usual = np.average(variance[large], weights=size[large]) if large.any() else overall
        error = np.maximum(error, np.sqrt(least_variance / size))
        # A few heavy rows say as little about the variance as a few rows do.
        freedom = np.minimum(freedom, size - 1)
        return cls(value, size, error, freedom, occupied, blocks.dependent, float(usual), below, above)

    def bounds(self, groups: Array, tail: Any) -> tuple[Floats, Floats]:
        """A group that missed the rare large values by chance also looks certain, so none gets less than the usual."""
        freedom, value = self.freedom[groups], self.value[groups]
        least = np.sqrt(self.usual / np.where(freedom < 1, 1, self.size[groups]))
        critical, error, rounding = -stdtrit(np.maximum(freedom, 1), tail), self.error[groups], 1e-9 * np.abs(value)
        below, above = (critical * np.maximum(error * side[groups], least) for side in (self.below, self.above))
        return value - below - rounding, value + above + rounding

    def measures(self, undefined: Cause | None = None) -> list[Measure]:
        reach = intervals.critical_value(np.maximum(self.freedom, 1)) * self.error
        low, high = self.value - reach * self.below, self.value + reach * self.above
        return [
            self._measure(group, low[group], high[group], method="bounds")
            if self.size[group] >= MIN_ROWS
            else Measure(value=value, cause="too-few-rows")
            for group, value in enumerate(self.value.tolist())
        ]
