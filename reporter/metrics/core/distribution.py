"""Sorted, weighted values: all of them, or a histogram where they are too many to keep."""

from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Floats

# Each batch's values and weights, or the weight in each bin. Both merge by adding.
Collected = list[tuple[Floats, Floats | None]] | Floats


def collect(values: Floats, weights: Floats | None, edges: Floats | None) -> Collected:
    """`edges` are the bins' lower ends; the first is at or below every value."""
    if edges is None:
        return [(values, weights)]
    batch = Distribution.sort(values, weights)
    return np.diff(batch.below(edges), append=batch.total)


class Distribution(Struct, frozen=True):
    values: Floats
    # The weight before each value, then the total. None where every weight is 1.
    running: Floats | None = None
    edges: Floats | None = None

    @classmethod
    def sort(cls, values: Floats, weights: Floats | None) -> "Distribution":
        if weights is None:
            return cls(np.sort(values))
        order = np.argsort(values)
        return cls(values[order], _running(weights[order]))

    @classmethod
    def of(cls, collected: Collected, edges: Floats | None) -> "Distribution":
        if isinstance(collected, list):
            values, weights = zip(*collected, strict=True)
            joined = np.concatenate(values)
            if weights[0] is not None:
                return cls.sort(joined, np.concatenate(weights))
            joined.sort()
            return cls(joined)
        assert edges is not None
        return cls(edges[collected > 0], _running(collected[collected > 0]), edges)

    @property
    def total(self) -> float:
        return float(len(self.values) if self.running is None else self.running[-1])

    @property
    def rows(self) -> float:
        """A histogram is only made of many."""
        return len(self.values) if self.edges is None else np.inf

    def _weight_before(self, positions: Array) -> Floats:
        return positions.astype(float) if self.running is None else self.running[positions]

    def below(self, limits: Any) -> Floats:
        return self._weight_before(np.searchsorted(self.values, limits, side="left"))

    def up_to(self, limits: Any) -> Floats:
        return self._weight_before(np.searchsorted(self.values, limits, side="right"))

    def around(self, limits: Floats) -> tuple[Floats, Floats]:
        """`below` and `up_to`, with one search wherever no value equals the limit."""
        first = np.searchsorted(self.values, limits, side="left")
        tied = np.flatnonzero(self.values.take(first, mode="clip") == limits)
        below = self._weight_before(first)
        up_to = below.copy() if len(tied) else below
        up_to[tied] = self.up_to(limits[tied])
        return below, up_to

    def steps(self) -> tuple[Floats, Floats]:
        """The distinct values, and the weight below each followed by the total."""
        bounds = np.flatnonzero(np.concatenate([[True], self.values[1:] != self.values[:-1], [True]]))
        return self.values[bounds[:-1]], self._weight_before(bounds)

    def at(self, weight: Any) -> Floats:
        """The value that has this much weight below it."""
        positions = np.asarray(weight) if self.running is None else np.searchsorted(self.running, weight, "right") - 1
        return self.values[np.clip(positions, 0, len(self.values) - 1).astype(np.intp)]

    def quantile(self, levels: Any, repeats: bool) -> Floats:
        """NumPy's default quantile where weights are repeats; otherwise the inverse of the weighted distribution."""
        if repeats:
            whole, fraction = np.divmod(np.asarray(levels) * (self.total - 1), 1)
            return self.at(whole) + fraction * (self.at(whole + 1) - self.at(whole))
        place = np.asarray(levels) * self.total
        return (self.at(place * (1 - 1e-12)) + self.at(place * (1 + 1e-12))) / 2

    def error_bound(self, level: float) -> float | None:
        """How far binning can have moved a quantile: the widest bin that it draws on."""
        if self.edges is None or level == 1:
            return None
        nearby = self.at(level * self.total + np.array([-1, 0, 1]))
        following = np.minimum(np.searchsorted(self.edges, nearby, "right"), len(self.edges) - 1)
        return float((self.edges[following] - nearby).max())


def median(collected: Collected, edges: Floats | None, repeats: bool) -> float:
    """Values without weights need no sorting: only the middle one or two matter."""
    if isinstance(collected, list) and collected[0][1] is None:
        joined = np.concatenate([values for values, _ in collected])
        middle = len(joined) // 2
        joined.partition(middle)
        collected = [(np.array([joined[: middle + len(joined) % 2].max(), joined[middle]]), None)]
    return float(Distribution.of(collected, edges).quantile(0.5, repeats))


def _running(weights: Floats) -> Floats:
    return np.concatenate([[0], np.cumsum(weights)])
