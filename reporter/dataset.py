"""Validated rows in batches: what `data` hands to `metrics`."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol, TypeVar, runtime_checkable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from reporter.record.data_summary import DataSummary, HorizonReading

Array = NDArray[Any]
Floats = NDArray[np.float64]
Summary = TypeVar("Summary")
# Between the parts of a key of several columns.
KEY_SEPARATOR = " | "
# Asked for among a batch's groups, this gives indexes into DataSummary.grades.
GRADE = "⟦grade⟧"


class Prediction(Struct, frozen=True):
    """One model's output for a batch."""

    # Floats, or indexes into DataSummary.labels. None only for a score that has no threshold.
    predicted: Array | None = None
    # Binary tasks: ranks the class with index 1, and is its probability where ModelOutputs.probabilities says so.
    score: Floats | None = None
    # Multiclass tasks: shape (classes, rows), in the order of DataSummary.labels.
    proba: Floats | None = None
    # Level in (0, 1) to values. An 80% prediction interval arrives as the levels 0.1 and 0.9.
    quantiles: dict[float, Floats] = {}


class SimpleForecast(NamedTuple):
    """A forecast that takes no model, made from no more than the model knew."""

    # The value a season before, the latest value, or the mean of the series so far.
    kind: Literal["naive", "last-value", "past-mean"]
    # Where the horizon is unknown, the reading that it is made under.
    assumes: HorizonReading | None = None


class Batch(Struct, frozen=True):
    """At least one row, every value finite unless its comment says otherwise, and every weight above zero.

    With several targets, the actuals, predictions and scores have the shape (targets, rows), in the order of
    DataSummary.targets. A label is a truth value.
    """

    # Distinct across batches: the row's position in the source, from 1.
    row: NDArray[np.int64]
    # Floats, or indexes into DataSummary.labels.
    actual: Array
    # In the order of Dataset.models.
    predictions: list[Prediction]
    # Of several targets: where a row lacks one's actual. The actual, predictions and scores there are zero.
    gaps: Array | None = None
    weight: Floats | None = None
    # Shape (2, rows): the cost of a miss or of each unit too low, then of a false alarm or of each unit too high.
    costs: Floats | None = None
    # Indexable by position; only a few are ever read.
    ids: Sequence[Any] | None = None
    # Where ids repeat: a number that the rows of an id share.
    cluster: Array | None = None
    # Grouping.column to indexes into Grouping.labels, for the groupings asked for.
    groups: dict[str, Array] = {}
    # The benchmark column, else the seasonal naive forecast; NaN where there is none.
    benchmark: Floats | None = None
    # Of a forecast: the same keys in every batch, and NaN where there is none.
    simple_forecasts: dict[SimpleForecast, Floats] = {}

    # Indexes into series_names, which may be this batch's own. With a scale, a batch has whole series, in time order.
    series: Array | None = None
    series_names: Sequence[str] = ()
    # The same, never disguised, and so never to be shown.
    series_keys: Sequence[str] = ()
    # Seconds since 1970, the column's own numbers, or the position: see DataSummary.time_kind.
    time: Floats | None = None
    cutoff: Floats | None = None
    # How many steps ahead each row was predicted, from 1. None where DataSummary.horizon is.
    horizon: Array | None = None
    # Mean of abs(r[t] - r[t-m]) and of its square, for the row's series up to its cutoff; NaN where too short.
    absolute_scale: Floats | None = None
    squared_scale: Floats | None = None


class ModelOutputs(Struct, frozen=True):
    """What a model's Prediction holds in every batch."""

    name: str
    decisions: bool = True
    scores: bool = False
    probabilities: bool = False
    quantiles: tuple[float, ...] = ()


class Grouping(Struct, frozen=True):
    """A column that groups the rows. Candidates are those the search for weak groups may try."""

    column: str
    # Distinct, in display order. Missing values have a label of their own.
    labels: tuple[str, ...]
    kind: Literal["declared", "candidate", "fold"]


class ProtectedColumn(Struct, frozen=True):
    """Groups to assess for fairness. Batches carry their codes under `key`, apart from any slice of that name."""

    name: str
    key: str
    labels: tuple[str, ...]


class Dataset(Protocol):
    """Validated rows that can be passed over any number of times, wherever they are."""

    @property
    def reading(self) -> DataSummary: ...

    @property
    def models(self) -> Sequence[ModelOutputs]:
        """The reference comes first."""

    @property
    def groupings(self) -> Sequence[Grouping]: ...

    @property
    def protected(self) -> Sequence[ProtectedColumn]: ...

    @property
    def training(self) -> "Dataset | None":
        """The rows that a split column marks as training rows, with the same labels and models."""

    def map_reduce(
        self,
        summarise: Callable[[Batch], Summary],
        merge: Callable[[Summary, Summary], Summary],
        groups: Sequence[str] = (),
    ) -> Summary:
        """Summarise every batch and merge the results in batch order. `merge` may reuse its first argument.

        Both functions may run on other threads or machines. `groups` names the groupings that batches must carry.
        """


@runtime_checkable
class HasHistory(Protocol):
    def history(self, before: Mapping[str, float], most: int) -> dict[str, Floats]:
        """The latest times and actuals, as two rows, of each named series before its time; if it has any."""
