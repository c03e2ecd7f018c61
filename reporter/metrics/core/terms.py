"""Some rows of a batch as one model predicted them. Subclasses add the per-row terms that metrics are made of."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, NamedTuple, Self, TypeVar, overload

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Prediction
from reporter.metrics.core.blocks import Blocks
from reporter.record.data_summary import DataSummary

Value = TypeVar("Value")
# Midway between Poisson and gamma, as in XGBoost and LightGBM.
TWEEDIE_POWER = 1.5


class lazy(Generic[Value]):
    """cached_property without the lock that, in Python 3.11, would make the threads take turns."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        self.compute = compute

    def __get__(self, instance: Any, owner: Any = None) -> Value:
        value = instance.__dict__[self.compute.__name__] = self.compute(instance)
        return value


@dataclass(frozen=True)
class Term:
    """A quantity with a value in each row. On a view's class it stands for itself; on a view it gives the values."""

    name: str
    compute: Callable[[Any], Any] = field(compare=False, repr=False)
    # Several other terms are made of it, so a view computes it once.
    shared: bool = field(default=False, compare=False)
    # It is measured from `View.centre`, which a pass must find first.
    centred: bool = field(default=False, compare=False)

    @overload
    def __get__(self, rows: None, owner: Any = None) -> Self: ...

    @overload
    def __get__(self, rows: "View", owner: Any = None) -> Array: ...

    def __get__(self, rows: "View | None", owner: Any = None) -> Any:
        if rows is None:
            return self
        values = self.compute(rows)
        if self.shared:
            rows.__dict__[self.name] = values
        return values

    def of(self, rows: "View") -> Any:
        """The values in these rows."""
        return rows.__dict__[self.name] if self.name in rows.__dict__ else self.__get__(rows)


def term(*, shared: bool = False, centred: bool = False) -> Callable[[Callable[[Any], Any]], Term]:
    """Declare a view's method as a term."""
    return lambda compute: Term(compute.__name__, compute, shared, centred)


class OneHotTerm(NamedTuple):
    """A term with one entry for each category, of which a row has only one. `size` itself stands for none."""

    category: Array
    size: int
    values: Array | None = None


class EvalContext(Struct, frozen=True):
    """What holds for every row and model."""

    reading: DataSummary
    # The task's terms.
    view_type: type["View"]
    blocks: Blocks
    # Whether weights count repeated rows, as whole numbers do.
    whole_weights: bool = True
    features: int | None = None
    huber_delta: float | None = None
    tweedie_power: float = TWEEDIE_POWER
    # See Uncertainty.change_to_history.
    change_to_history: float | None = None
    # The factor by which the errors' size may follow the actuals' level; infinite where that level wanders.
    level_reach: float = 1
    # See Span.unseen.
    unseen_seasons: float = 0

    @property
    def classifies(self) -> bool:
        return self.view_type.classifies

    def view(
        self, batch: Batch, prediction: Prediction, index: Array | None = None, centre: "Centre | None" = None
    ) -> Any:
        """The batch's rows, or those at `index`, as one model predicted them."""
        return self.view_type(self, batch, prediction, index, centre)


class Centre(NamedTuple):
    """Means, subtracted before squaring so that large actuals keep their precision."""

    actual: float = 0.0
    predicted: float = 0.0
    error: float = 0.0


class View:
    # Whether the actuals are classes, and not amounts.
    classifies: ClassVar[bool]

    def __init__(
        self,
        context: EvalContext,
        batch: Batch,
        prediction: Prediction,
        index: Array | None = None,
        centre: Centre | None = None,
    ) -> None:
        self.context, self.batch, self.prediction, self.index = context, batch, prediction, index
        self.centre = centre or Centre()
        self._last_runs: tuple[Array, Array | None] | None = None

    def take(self, values: Any) -> Array:
        return values if self.index is None or values is None else values.take(self.index, axis=-1)

    def __len__(self) -> int:
        return len(self.batch.row if self.index is None else self.index)

    @term(shared=True)
    def actual(self) -> Array:
        return self.take(self.batch.actual)

    @term(shared=True)
    def predicted(self) -> Array:
        return self.take(self.prediction.predicted)

    @lazy
    def weights(self) -> Array | None:
        return self.take(self.batch.weight)

    @term()
    def weight(self) -> None:
        """The term that is 1 in every row."""

    def weighted(self, values: Array | None) -> Any:
        if values is None or self.weights is None:
            return self.weights if values is None else values
        return values * self.weights

    def total(self, values: Array | None = None) -> float:
        weighted = self.weighted(values)
        return float(len(self) if weighted is None else weighted.sum())

    def sums(self, values: Array | OneHotTerm | None, block: Array, count: int) -> Array:
        """The term's weighted sum in each of `count` blocks, and for each category of a one-hot term."""
        if not isinstance(values, OneHotTerm):
            values = self.weighted(values)
            if values is not None and (starts := self._runs(block)) is not None:
                block, values = block[starts], np.add.reduceat(values, starts, dtype=float)
            return np.bincount(block, values, count).astype(float, copy=False)
        width = values.size + 1
        flat = self.sums(values.values, block * width + values.category, count * width)
        return flat.reshape(count, width)[:, :-1]

    def _runs(self, block: Array) -> Array | None:
        """Where each run of rows in one block starts, if runs are long: adding them up first is much faster."""
        if self._last_runs is None or self._last_runs[0] is not block:
            long = len(block) > 1000 and np.count_nonzero(block[1:257] != block[:256]) < 32
            self._last_runs = block, np.flatnonzero(np.append(True, block[1:] != block[:-1])) if long else None
        return self._last_runs[1]
