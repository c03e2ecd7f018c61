"""Assigns rows to the blocks whose sums show how much a result varies, and accounts for their dependence."""

import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Floats
from reporter.metrics.core import variance
from reporter.record.data_summary import DataSummary
from reporter.record.evaluation import Resampled

SEED = 20_270_101
BLOCKS = 1000
# Slices and searches keep sums for many groups, so they use fewer blocks.
FEW_BLOCKS = 100
# The studentised bootstrap is erratic on fewer.
MIN_BLOCKS = 8
_STRETCHES = 32
# Fewer times cannot show how results vary from one period to the next. Fewer origins or seasons hardly can.
_FEWEST_TIMES, _FEWEST_ORIGINS, _FEWEST_SEASONS = 16, 4, 3
_COHORT_ROWS = 30
# However many stretches a panel has, its series fall into at least this many groups.
_SERIES_GROUPS = 10


def scramble(numbers: Array, salt: int = 0) -> Array:
    """A seeded 64-bit hash (SplitMix64's finaliser), so that a sorted file's blocks are random samples."""
    bits = numbers.astype(np.uint64)
    bits += np.uint64(SEED + salt)
    bits *= np.uint64(0x9E3779B97F4A7C15)
    bits ^= bits >> np.uint64(30)
    bits *= np.uint64(0xBF58476D1CE4E5B9)
    bits ^= bits >> np.uint64(27)
    bits *= np.uint64(0x94D049BB133111EB)
    return bits


def checksums(names: Sequence[str]) -> Array:
    """The same on every machine, however the series fall into batches."""
    return np.fromiter(map(zlib.crc32, map(str.encode, names)), np.uint64, len(names))


def _pick(numbers: Array, count: int) -> Array:
    bits = scramble(numbers)
    bits >>= np.uint64(32)
    bits *= np.uint64(count)
    bits >>= np.uint64(32)
    return bits.view(np.int64)


class Stretches(Struct, frozen=True):
    """Consecutive stretches of time, each with about as many distinct times."""

    starts: Floats

    @classmethod
    def of(cls, distinct_times: Floats, count: int) -> "Stretches":
        count = min(count, len(distinct_times))
        return cls(distinct_times[np.arange(1, count) * len(distinct_times) // count])

    def __len__(self) -> int:
        return len(self.starts) + 1

    def find(self, times: Floats) -> Array:
        return np.searchsorted(self.starts, times, side="right")


class Blocks(Struct, frozen=True):
    """A panel's blocks are a grid: for each group of series, every stretch of time."""

    resampled: Resampled
    count: int
    rows: int
    stretches: Stretches | None = None
    # The period is too short to stand for others.
    period_only: bool = False
    one_origin: bool = False

    @classmethod
    def choose(cls, reading: DataSummary, times: Floats | None, cutoffs: Floats | None) -> "Blocks":
        """`times` and `cutoffs` are the distinct ones."""
        # Sums are kept for each block and class.
        count = BLOCKS if len(reading.labels) <= 100 else FEW_BLOCKS
        series = reading.series or 0
        if times is None:
            return cls("series" if series > 1 else "ids" if reading.repeats else "rows", count, reading.rows)
        stretches = Stretches.of(times, _STRETCHES)
        # Ids that recur at different times are series by another name.
        if reading.repeats and not reading.repeats.same_case:
            series = reading.repeats.ids
        # A few cohorts, such as months, cannot show how results vary over time. Their many cases still show the rest.
        if not series and reading.task != "forecast" and len(times) < min(_FEWEST_TIMES, reading.rows / _COHORT_ROWS):
            return cls("ids" if reading.repeats else "rows", count, reading.rows, period_only=True)
        origins = len(cutoffs) if cutoffs is not None else 1 if reading.horizon == "all" else len(times)
        if series < MIN_BLOCKS:
            return cls("time", len(stretches), reading.rows, stretches, origins == 1, origins == 1)
        # From a single origin, later times are further ahead, and no repeats of the earlier ones.
        if origins == 1 or len(times) < _FEWEST_ORIGINS:
            return cls("ids" if reading.repeats else "series", count, reading.rows, period_only=True)
        short = origins < _FEWEST_ORIGINS or len(times) < max(_FEWEST_TIMES, _FEWEST_SEASONS * (reading.season or 1))
        return cls("panel", _grid(count, stretches), reading.rows, stretches, short)

    @property
    def dependent(self) -> bool:
        return self.resampled != "rows"

    @property
    def over_time(self) -> bool:
        """Whether neighbouring blocks depend on each other, so that they cannot be resampled."""
        return self.stretches is not None

    @property
    def testable(self) -> bool:
        return self.resampled != "time" or self.count >= _FEWEST_TIMES

    @property
    def few(self) -> int:
        """A block's number, modulo this, is its number among the few."""
        return min(self.count, _grid(FEW_BLOCKS, self.stretches) if self.stretches else FEW_BLOCKS)

    def spread(self, influence: Floats, occupied: Array | None = None, persistence: float = 1) -> tuple[Any, Any]:
        """The standard error and its degrees of freedom, from the influence of every block along the first axis.

        There are `count` or `few` blocks, and an empty one has no influence. `occupied` says which have rows, by
        default those with any influence. With fewer than 1 degree of freedom nothing can be tested. `persistence`
        is the most that one stretch of time is taken to depend on the last.
        """
        occupied = influence != 0 if occupied is None else occupied
        occupied = np.broadcast_to(occupied.T, influence.T.shape).T
        if self.resampled == "panel":
            squared, freedom = variance.of_panel(self.by_series(influence), self.by_series(occupied), persistence)
        elif self.resampled == "time":
            squared, freedom = variance.of_stretches(influence, occupied, persistence)
        else:
            squared, freedom = variance.of_clusters(influence, occupied)
        return np.sqrt(squared), freedom * self.testable

    def margins(self, values: Array) -> list[Array]:
        """The blocks' values summed in each way that rows depend on each other: for a panel, by series and by time."""
        return [self.by_series(values).sum(axis=axis) for axis in (1, 0)] if self.resampled == "panel" else [values]

    def by_series(self, values: Array) -> Array:
        return values.reshape(-1, len(self.stretches or ()), *values.shape[1:])

    def assign(self, batch: Batch, few: bool = False) -> Array:
        """Each row's block, out of `count` or else `few`."""
        return self._assign(batch) % self.few if few else self._assign(batch)

    def _assign(self, batch: Batch) -> Array:
        if self.stretches is None or batch.time is None:
            return self._cluster(batch, self.count)
        stretch = self.stretches.find(batch.time)
        if self.resampled == "panel":
            stretch += self._cluster(batch, self.count // len(self.stretches)) * len(self.stretches)
        return stretch

    def _cluster(self, batch: Batch, count: int) -> Array:
        whole = len(batch.row) == self.rows
        if batch.cluster is not None:
            keys, of_row = np.unique(batch.cluster, return_inverse=True)
            return _place(keys, count, whole)[of_row]
        if self.dependent and batch.series is not None:
            return _place(checksums(batch.series_names), count, whole)[batch.series]
        return _place(batch.row, count, whole)


def _grid(about: int, stretches: Stretches) -> int:
    return max(about // len(stretches), _SERIES_GROUPS) * len(stretches)


def _place(keys: Array, count: int, whole: bool) -> Array:
    if whole and len(keys) <= BLOCKS:
        # Dealt out evenly, in scrambled order so that they also spread at random over fewer blocks.
        return np.argsort(np.argsort(scramble(keys))) % count
    return _pick(keys, count)
