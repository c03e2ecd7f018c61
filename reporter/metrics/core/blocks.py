"""Assigns rows to the blocks that the bootstrap resamples. Rows that depend on each other share a block."""

import zlib
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from reporter.dataset import Array, Batch, Floats
from reporter.record.data_summary import DataSummary

SEED = 20_270_101
BLOCKS = 1000
# Slices and searches keep sums for many groups, so they use fewer blocks.
FEW_BLOCKS = 100
# The studentised bootstrap is erratic on fewer.
MIN_BLOCKS = 8
# Over this many stretches, a random walk's autocorrelation is about 0.85.
_FINE_STRETCHES, _MOST_PERSISTENCE = 32, 0.45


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


def _pick(numbers: Array, count: int) -> Array:
    bits = scramble(numbers)
    bits >>= np.uint64(32)
    bits *= np.uint64(count)
    bits >>= np.uint64(32)
    return bits.view(np.int64)


@dataclass(frozen=True)
class Stretches:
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


def wanders(times: Floats, errors: Floats) -> bool:
    """Whether the errors keep their level for so long that the period holds too few independent stretches."""
    stretch = Stretches.of(np.unique(times), _FINE_STRETCHES).find(times)
    level = np.bincount(stretch, errors) / np.bincount(stretch)
    level -= level.mean()
    return bool((level[1:] * level[:-1]).sum() > _MOST_PERSISTENCE * np.square(level).sum())


@dataclass(frozen=True)
class Blocks:
    resampled: Literal["rows", "series", "time"]
    count: int
    rows: int
    stretches: Stretches | None = None

    @classmethod
    def choose(cls, reading: DataSummary, distinct_times: Floats | None) -> "Blocks":
        # Sums are kept for each block and class.
        count = BLOCKS if len(reading.labels) <= 100 else FEW_BLOCKS
        series = reading.series or 0
        if distinct_times is not None and series < MIN_BLOCKS:
            # Few, long stretches, so that autocorrelation dies out within one (the method of batch means).
            wanted = int(np.clip(len(distinct_times) ** (1 / 3), MIN_BLOCKS, 30))
            stretches = Stretches.of(distinct_times, min(wanted, max(len(distinct_times) // 2, 1)))
            return cls("time", len(stretches), reading.rows, stretches)
        return cls("series" if series > 1 else "rows", count, reading.rows)

    @property
    def dependent(self) -> bool:
        return self.resampled != "rows"

    @property
    def few(self) -> int:
        return min(self.count, FEW_BLOCKS)

    def spread(self, influence: Floats, occupied: Array | None = None) -> tuple[Any, Any]:
        """The standard error and its degrees of freedom, from the influence of every block along the first axis.

        There are `count` or `few` blocks, and an empty one has no influence. `occupied` says which have rows, by
        default those with any influence. With fewer than 1 degree of freedom nothing can be tested.
        """
        occupied = influence != 0 if occupied is None else occupied
        blocks = np.count_nonzero(occupied, axis=0)
        squares = np.square(influence).sum(axis=0) - np.square(influence.sum(axis=0)) / np.maximum(blocks, 1)
        return np.sqrt(np.maximum(squares, 0) * blocks / np.maximum(blocks - 1, 1)), np.maximum(blocks - 1, 0)

    def assign(self, batch: Batch, few: bool = False) -> Array:
        """Each row's block, out of `count` or else `few`."""
        return self._assign(batch) % self.few if few else self._assign(batch)

    def _assign(self, batch: Batch) -> Array:
        if self.stretches is not None and batch.time is not None:
            return self.stretches.find(batch.time)
        if self.resampled == "series" and batch.series is not None:
            names = np.fromiter((zlib.crc32(name.encode()) for name in batch.series_names), np.uint64)
            return self._place(names, whole=len(batch.row) == self.rows)[batch.series]
        return self._place(batch.row, whole=len(batch.row) == self.rows)

    def _place(self, keys: Array, whole: bool) -> Array:
        if whole and len(keys) <= self.count:
            # A block each, in scrambled order so that they also spread at random over fewer blocks.
            return np.argsort(np.argsort(scramble(keys)))
        return _pick(keys, self.count)
