"""Recognises a model's input rows when they come again, from eight bytes a row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

_CELLS_AT_ONCE = 2**16
# A set holds another's rows when more of them match than chance explains, by this share and these standard deviations.
_LEAST_SHARE, _DEVIATIONS = 0.02, 4
# Actuals that change less often down the rows, as sorted classes do, may agree by chance.
_LEAST_CHANGES = 20


@dataclass(eq=False)
class Rows:
    hashes: np.ndarray
    # pandas' labels, which tell equal rows apart.
    index: Any = None

    def __len__(self) -> int:
        return len(self.hashes)

    def is_same(self, other: "Rows") -> bool:
        return np.array_equal(self.hashes, other.hashes)

    def overlaps(self, other: "Rows") -> bool:
        """Whether some of the other's rows are these very rows, and do not merely look like them."""
        if other not in self._overlaps:
            self._overlaps[other] = self.is_same(other) or self._share_labels(other) or self._share_values(other)
        return self._overlaps[other]

    @cached_property
    def _overlaps(self) -> "WeakKeyDictionary[Rows, bool]":
        """Each fold of a cross-validation is held against every other, and more than once."""
        return WeakKeyDictionary()

    def _share_values(self, other: "Rows") -> bool:
        chance = self._repeated_share
        spread = np.sqrt(chance * (1 - chance) * (1 / len(other) + 2 / len(self)))
        return bool(self.share_of(other) > chance + _DEVIATIONS * spread + _LEAST_SHARE * (1 - chance))

    def repeats(self, other: "Rows") -> bool:
        """For actuals: whether they show the same rows, however the features were scaled or encoded."""
        fewer = min(self, other, key=len).hashes
        is_telling = np.count_nonzero(fewer[1:] != fewer[:-1]) >= _LEAST_CHANGES
        return bool(is_telling) and (self.is_same(other) or self._share_labels(other))

    @cached_property
    def key(self) -> int:
        return hash(self.hashes.tobytes())

    def share_of(self, other: "Rows") -> float:
        """The share of the other's rows that equal one of these."""
        return float(np.isin(other.hashes, self.hashes).mean())

    @cached_property
    def _repeated_share(self) -> float:
        """A new row equals one of these about as often as one of these equals another (Good and Turing's estimate)."""
        counts = np.unique(self.hashes, return_counts=True)[1]
        return 1 - float((counts == 1).sum()) / len(self)

    def _share_labels(self, other: "Rows") -> bool:
        """Whether all rows of the smaller set are in the larger, under the same labels."""
        if self.index is None or other.index is None:
            return False
        small, large = sorted((self, other), key=len)
        places = large.index.get_indexer(small.index) if large.index.is_unique else np.array([-1])
        return bool((places >= 0).all() and np.array_equal(large.hashes[places], small.hashes))


def merged(parts: Sequence[Rows]) -> Rows:
    """The rows of several fits, each once, since every epoch brings the same ones."""
    return parts[0] if len(parts) == 1 else Rows(np.unique(np.concatenate([part.hashes for part in parts])))


def rows_of(table: Any) -> Rows | None:
    """None for what is not a table in memory. A frame, its array and its sparse matrix give the same hashes."""
    with np.errstate(all="ignore"):
        hashes = _hashes(table)
    return Rows(hashes, table.index if hasattr(table, "iloc") else None) if hashes is not None and len(hashes) else None


def actuals_of(values: np.ndarray, given: Any) -> Rows:
    """`values` are a copy of the column that was `given`."""
    with np.errstate(all="ignore"):
        return Rows(_bits(values), given.index if hasattr(given, "iloc") else None)


def _hashes(table: Any) -> np.ndarray | None:
    if hasattr(table, "tocsr"):
        matrix = table.tocsr()
        sums = np.cumsum(_bits(matrix.data) * _weights(matrix.shape[1])[matrix.indices])
        return np.diff(np.concatenate([np.zeros(1, np.uint64), sums])[matrix.indptr])
    if hasattr(table, "iloc") and table.ndim == 2 and not _is_one_block(table):
        return _combined([column for _, column in table.items()])
    if hasattr(table, "get_columns"):
        return _combined(table.get_columns())
    if isinstance(table, list | tuple):
        table = np.array(table, dtype=object)
    if not hasattr(table, "__array__") or not len(getattr(table, "shape", ())) or not len(table):
        return None
    array = np.asarray(table).reshape(len(table), -1)
    if array.dtype.kind not in "biuf":
        return _combined(list(array.T))
    weights, step = _weights(array.shape[1]), max(1, _CELLS_AT_ONCE // array.shape[1])
    return np.concatenate(
        [np.einsum("ij,j", _bits(array[at : at + step]), weights) for at in range(0, len(array), step)]
    )


def _is_one_block(frame: Any) -> bool:
    """Such a frame is quicker read as an array than column by column."""
    return set(frame.dtypes) in ({np.dtype("f4")}, {np.dtype("f8")})


def _combined(columns: Sequence[Any]) -> np.ndarray:
    total = np.zeros(len(columns[0]), np.uint64)
    for column, weight in zip(columns, _weights(len(columns)), strict=True):
        total += _bits(column) * weight
    return total


def _bits(values: Any) -> np.ndarray:
    """In single precision, to which many models and scripts convert their inputs."""
    if hasattr(values, "factorize") and values.dtype.kind == "O" and values.dtype != object:  # categories and strings
        codes, distinct = values.factorize(use_na_sentinel=False)
        return _bits(np.asarray(distinct))[codes]
    array = np.asarray(values)
    if array.dtype.kind in "mM":
        return array.view(np.uint64)
    if array.dtype.kind in "biuf" or set(map(type, array)) <= {int, float, bool, np.float64, np.int64}:
        numbers: np.ndarray = array.astype(np.float32, copy=False)
        return numbers.view(f"u{numbers.itemsize}")
    return np.fromiter(map(hash, map(str, array)), np.int64, len(array)).view(np.uint64)


@lru_cache(8)
def _weights(count: int) -> np.ndarray:
    return np.random.default_rng(0).integers(2**64, size=count, dtype=np.uint64) | np.uint64(1)
