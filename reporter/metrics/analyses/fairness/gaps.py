"""The gap between the highest and the lowest group, with an interval that allows for having picked those two.

Chance alone sets the extremes of many groups apart. So the gap is at least what some pair of groups shows when all
pairs share one chance of error, and at most what the widest pair's own interval allows. A pair's bounds follow from
its two groups' by the method of variance estimates recovery (Zou and Donner).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.analyses.fairness.by_group import TAIL, ByGroup
from reporter.record.measure import Measure

# Only so many groups at each end are paired. The chance of error is still shared among all pairs.
_EXTREMES = 20


class Pairs(NamedTuple):
    """Two sets of groups that broadcast: their values, the first's lower bounds and the second's upper ones."""

    first: Array
    second: Array
    one: Floats
    other: Floats
    low: Floats
    high: Floats

    @property
    def least_difference(self) -> Floats:
        least = self.one - self.other - np.hypot(self.one - self.low, self.high - self.other)
        return np.where(self.first == self.second, -np.inf, least)

    @property
    def least_ratio(self) -> Floats:
        """Of values that are never negative; NaN for a group with itself."""
        low, product = np.maximum(self.low, 0), self.one * self.other
        top = low * (2 * self.one - low)
        root = np.sqrt(np.maximum(product**2 - top * self.high * (2 * self.other - self.high), 0))
        return np.where(self.first == self.second, np.nan, np.where(top > 0, top / (product + root), 0))


def is_comparable(groups: ByGroup) -> bool:
    return bool(np.count_nonzero(groups.size) > 1)


def surest_pairs(groups: ByGroup, chance: float) -> Pairs:
    """Bounds that all hold but for `chance`. Pairs share it by their sizes, so that tiny groups take almost none."""
    known, size = np.flatnonzero(groups.size), groups.size
    low, high = groups.bounds(known, chance / len(known))
    first, second = known[np.argsort(-low)[:_EXTREMES], None], known[np.argsort(high)[:_EXTREMES]]
    tail = np.minimum(chance * size[first] * size[second] / (size * (size.sum() - size)).sum(), TAIL)
    ends = groups.bounds(first, tail)[0], groups.bounds(second, tail)[1]
    return Pairs(first, second, groups.value[first], groups.value[second], *ends)


def _every_pair(groups: ByGroup) -> Pairs:
    """Each pair on its own. A rate that a group has no rows for may be anything."""
    every = np.arange(len(groups.value))
    (low, high), value = groups.bounds(every, TAIL), groups.value
    return Pairs(every[:, None], every, np.nan_to_num(value)[:, None], np.nan_to_num(value, nan=1), low[:, None], high)


def difference(criteria: Sequence[ByGroup]) -> Measure:
    """The widest gap in any of the criteria."""
    value = max(float(np.nanmax(each.value) - np.nanmin(each.value)) for each in criteria)
    low = max(surest_pairs(each, 2 * TAIL / len(criteria)).least_difference.max() for each in criteria)
    distinct = (each[np.isfinite(each)] for each in (_every_pair(each).least_difference for each in criteria))
    high = max(-each.min(initial=0) for each in distinct)
    return Measure(value=value, low=min(max(float(low), 0), value), high=max(value, float(high)), method="bounds")


def ratio(criteria: Sequence[ByGroup]) -> Measure:
    """The smallest ratio of the lowest group to the highest."""
    value = min(float(np.nanmin(each.value) / np.nanmax(each.value)) for each in criteria)
    low = min(np.nanmin(_every_pair(each).least_ratio) for each in criteria)
    high = 1 / max(1, *(np.nanmax(surest_pairs(each, 2 * TAIL / len(criteria)).least_ratio) for each in criteria))
    return Measure(value=value, low=min(float(low), value), high=max(float(high), value), method="bounds")
