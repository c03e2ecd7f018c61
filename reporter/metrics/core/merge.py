"""How the summaries of two batches become one."""

from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array


def merge(first: Any, second: Any) -> Any:
    """Numbers and arrays add and lists join, wherever they are within dicts and structs."""
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, dict):
        for key, value in second.items():
            first[key] = merge(first.get(key), value)
        return first
    if isinstance(first, Struct) and not hasattr(first, "__add__"):
        for name in first.__struct_fields__:
            setattr(first, name, merge(getattr(first, name), getattr(second, name)))
        return first
    return first + second


class Extent(Struct, frozen=True):
    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> "Extent":
        return cls(float(values.min()), float(values.max()))

    def __add__(self, other: "Extent") -> "Extent":
        return Extent(min(self.low, other.low), max(self.high, other.high))

    def clip(self, value: float) -> float:
        return min(max(value, self.low), self.high)


class Constant(Struct, frozen=True):
    """The value that every row has, or None where they differ. Rows lie along the last axis."""

    value: Any

    @classmethod
    def of(cls, values: Array) -> "Constant":
        return cls(values[..., 0].tolist() if (values == values[..., :1]).all() else None)

    def __add__(self, other: "Constant") -> "Constant":
        return self if self == other else Constant(None)


class Tally(Struct, frozen=True):
    """Sums by code, for the codes that occur among very many possible ones."""

    # Rising.
    codes: Array
    sums: Array

    @classmethod
    def of(cls, codes: Array, weights: Array | None) -> "Tally":
        if len(codes) and codes.max() < 4 * len(codes):
            sums = np.bincount(codes, weights).astype(float)
            return cls(np.flatnonzero(sums), sums[sums != 0])
        present, places = np.unique(codes, return_inverse=True)
        return cls(present, np.bincount(places, weights).astype(float))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally.of(np.concatenate([self.codes, other.codes]), np.concatenate([self.sums, other.sums]))


class Top(Struct, frozen=True):
    """The entries with the highest keys, highest first. An entry is a tuple that starts with its key."""

    size: int
    entries: list[tuple[Any, ...]]

    @staticmethod
    def positions(keys: Array, size: int) -> list[int]:
        """Where the highest keys are; among equals, the first."""
        if len(keys) <= size:
            return list(range(len(keys)))
        floor = np.partition(keys, -size)[-size]
        return [*np.flatnonzero(keys > floor).tolist(), *np.flatnonzero(keys == floor)[:size].tolist()][:size]

    @classmethod
    def of(cls, size: int, entries: list[tuple[Any, ...]]) -> "Top":
        return cls(size, sorted(entries, key=lambda entry: -entry[0])[:size])

    def __add__(self, other: "Top") -> "Top":
        return Top.of(self.size, self.entries + other.entries)
