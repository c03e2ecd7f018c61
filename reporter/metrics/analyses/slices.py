"""Named groups of rows to measure: by the values of columns, or by forecast horizon."""

from collections.abc import Sequence

from msgspec import Struct

from reporter.dataset import Array, Batch, Grouping
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup, MetricRequest, Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Group
from reporter.record.horizon import HorizonSpan

_MOST_SUMS = 4_000_000
_HORIZONS = 60
_HORIZON_METRICS = ("me", "mae", "rmse", "mase", "relmae", "coverage")


class Slices(Struct):
    evaluator: Evaluator
    requests: dict[str, MetricRequest]

    @property
    def _turns(self) -> list[list[MetricRequest]]:
        """A request keeps sums for every block and class, so with many classes only some are measured at a time."""
        size = max(_MOST_SUMS // (self.evaluator.context.blocks.few * max(len(self.evaluator.reading.labels), 1)), 1)
        requests = list(self.requests.values())
        return [requests[start : start + size] for start in range(0, len(requests), size)]

    @property
    def shared(self) -> list[MetricRequest]:
        """The requests to measure along with others: all of them, or none where they need passes of their own."""
        return list(self.requests.values()) if len(self._turns) == 1 else []

    def groups(self, results: dict[MetricRequest, Estimates]) -> dict[str, Group]:
        """Those that have rows. `results` hold the shared requests'."""
        found: dict[MetricRequest, Group] = {}
        for turn in self._turns:
            found |= _described(turn, results if self.shared else self.evaluator.measure(turn))
        return {name: found[request] for name, request in self.requests.items() if request in found}


def _described(requests: list[MetricRequest], results: dict[MetricRequest, Estimates]) -> dict[MetricRequest, Group]:
    """A metric that needs an input the table lacks is not repeated for each group."""
    return {
        request: Group(
            rows=results[request].summary.rows,
            metrics={metric.key: results[request].estimates[metric.key].measure for metric in request.computable},
        )
        for request in requests
        if request in results
    }


def by_columns(
    evaluator: Evaluator, model: int, columns: Sequence[Grouping], only: Sequence[tuple[str, ...]] = ()
) -> Slices:
    """The combinations of labels in `only`, or else every label of a single column."""
    combinations = only or [(label,) for label in columns[0].labels]
    selections = [
        InGroup({each.column: each.labels.index(label) for each, label in zip(columns, labels, strict=True)})
        for labels in combinations
    ]
    return Slices(evaluator, dict(zip(map(" & ".join, combinations), evaluator.parts(model, selections), strict=True)))


def by_horizon(evaluator: Evaluator, model: int) -> Slices:
    extent = evaluator.first_pass.horizons
    if extent is None or extent.low == extent.high:
        return Slices(evaluator, {})
    first, last = int(extent.low), int(extent.high)
    width = -(-(last - first + 1) // _HORIZONS)
    spans = [HorizonSpan(start, min(start + width - 1, last)) for start in range(first, last + 1, width)]
    requests = evaluator.parts(model, [_steps_ahead(*span) for span in spans], _HORIZON_METRICS)
    return Slices(evaluator, {span.key: request for span, request in zip(spans, requests, strict=True)})


def _steps_ahead(start: int, end: int) -> Where:
    def within(batch: Batch) -> Array:
        assert batch.horizon is not None
        return batch.horizon == start if start == end else (batch.horizon >= start) & (batch.horizon <= end)

    return Where(within)
