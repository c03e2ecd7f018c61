"""Some rows of a batch as one model predicted them. Subclasses add the per-row terms that metrics are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from reporter.dataset import Array, Batch, Prediction
from reporter.metrics.core.blocks import Blocks
from reporter.record.data_summary import DataSummary

Value = TypeVar("Value")


class lazy(Generic[Value]):
    """cached_property without the lock that, in Python 3.11, would make the threads take turns."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: Any = None) -> Value:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


class OneHotTerm(NamedTuple):
    """A term with one entry for each category, of which a row has only one. `size` itself stands for none."""

    category: Array
    size: int
    values: Array | None = None


@dataclass(frozen=True)
class EvalContext:
    """What holds for every row and model."""

    reading: DataSummary
    blocks: Blocks
    # Whether weights count repeated rows, as whole numbers do.
    whole_weights: bool = True
    features: int | None = None
    huber_delta: float | None = None


class Centre(NamedTuple):
    """Means, subtracted before squaring so that large actuals keep their precision."""

    actual: float = 0.0
    predicted: float = 0.0
    error: float = 0.0


class View:
    def __init__(
        self,
        study: EvalContext,
        batch: Batch,
        prediction: Prediction,
        index: Array | None = None,
        centre: Centre | None = None,
    ) -> None:
        self.study, self.batch, self.prediction, self.index = study, batch, prediction, index
        self.centre = centre or Centre()
        self._last_runs: tuple[Array, Array | None] | None = None

    def take(self, values: Any) -> Array:
        return values if self.index is None or values is None else values.take(self.index, axis=-1)

    def __len__(self) -> int:
        return len(self.batch.row if self.index is None else self.index)

    @lazy
    def actual(self) -> Array:
        return self.take(self.batch.actual)

    @lazy
    def predicted(self) -> Array:
        return self.take(self.prediction.predicted)

    @lazy
    def weights(self) -> Array | None:
        return self.take(self.batch.weight)

    @property
    def weight(self) -> None:
        """The term that is 1 in every row."""

    def weighted(self, values: Array | None) -> Any:
        if values is None or self.weights is None:
            return self.weights if values is None else values
        return values * self.weights

    def total(self, values: Array | None = None) -> float:
        weighted = self.weighted(values)
        return float(len(self) if weighted is None else weighted.sum())

    def sums(self, term: Array | OneHotTerm | None, block: Array, count: int) -> Array:
        """The term's weighted sum in each of `count` blocks, and for each category of a tally."""
        if not isinstance(term, OneHotTerm):
            values = self.weighted(term)
            if values is not None and (starts := self._runs(block)) is not None:
                block, values = block[starts], np.add.reduceat(values, starts, dtype=float)
            return np.bincount(block, values, count).astype(float, copy=False)
        width = term.size + 1
        flat = self.sums(term.values, block * width + term.category, count * width)
        return flat.reshape(count, width)[:, :-1]

    def _runs(self, block: Array) -> Array | None:
        """Where each run of rows in one block starts, if runs are long: adding them up first is much faster."""
        if self._last_runs is None or self._last_runs[0] is not block:
            long = len(block) > 1000 and np.count_nonzero(block[1:257] != block[:256]) < 32
            self._last_runs = block, np.flatnonzero(np.append(True, block[1:] != block[:-1])) if long else None
        return self._last_runs[1]
