"""A request is one model on some rows, with the metrics wanted there. Any number of requests share each pass."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from typing import Any, Protocol

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Dataset, Floats, Prediction
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.core.merge import merge
from reporter.metrics.core.terms import Centre, EvalContext
from reporter.record.measure import Cause


class Selection(Protocol):
    @property
    def columns(self) -> Sequence[str]: ...

    def mask(self, batch: Batch) -> Array: ...


class InGroup(Struct, frozen=True):
    """Rows with these values: column to index of the label."""

    values: Mapping[str, int]

    @property
    def columns(self) -> Sequence[str]:
        return tuple(self.values)

    def mask(self, batch: Batch) -> Array:
        return reduce(np.logical_and, (batch.groups[column] == code for column, code in self.values.items()))


class Where(Struct, frozen=True):
    mask: Callable[[Batch], Array]
    columns: Sequence[str] = ()


class MetricRequest(Struct, eq=False):
    # An index into the dataset's models, or a baseline's way of predicting.
    model: int | Callable[[Batch], Prediction]
    metrics: Sequence[Metric]
    # The inputs that are absent, named by the cause that a metric needing them would give.
    absent: frozenset[Cause]
    blocks: int
    selection: Selection | None = None
    intervals: bool = True
    centre: Centre | None = None
    # Bins for rank statistics, by the name of what is ranked; with none, every value is kept.
    edges: Mapping[Any, Floats] = {}
    # Anything else to collect on the same pass, as a summary that merges.
    extras: Callable[[Any], Any] | None = None

    @property
    def computable(self) -> list[Metric]:
        return [metric for metric in self.metrics if self.absent.isdisjoint(metric.needs)]


def requested_rows(
    context: EvalContext, requests: Sequence[MetricRequest], batch: Batch
) -> Iterator[tuple[int, Any, Array]]:
    """For each request with rows in this batch: its position, those rows, and their blocks."""
    block = context.blocks.assign(batch)
    blocks = {context.blocks.count: block}
    for position, request in enumerate(requests):
        index = None if request.selection is None else np.flatnonzero(request.selection.mask(batch))
        if index is not None and not len(index):
            continue
        prediction = batch.predictions[request.model] if isinstance(request.model, int) else request.model(batch)
        rows = context.view(batch, prediction, index, request.centre)
        if request.blocks not in blocks:
            blocks[request.blocks] = block % request.blocks
        yield position, rows, rows.take(blocks[request.blocks])


def columns_of(requests: Sequence[MetricRequest]) -> list[str]:
    return sorted({column for request in requests if request.selection for column in request.selection.columns})


def scan(dataset: Dataset, summarise: Callable[[Batch], Any], groups: Sequence[str] = ()) -> Any:
    """One pass over the rows. Dividing by zero is expected: the metric is then reported as undefined."""

    def quietly(batch: Batch) -> Any:
        with np.errstate(all="ignore"):
            return summarise(batch)

    return dataset.map_reduce(quietly, merge, groups)
