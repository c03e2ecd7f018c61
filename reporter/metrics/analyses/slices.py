"""Named groups of rows to measure: by the values of columns, or by forecast horizon."""

from collections.abc import Sequence
from dataclasses import dataclass

from reporter.dataset import Array, Batch, Grouping
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup, MetricRequest, Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Group
from reporter.record.horizon import HorizonSpan

_HORIZONS = 60
_HORIZON_METRICS = ("me", "mae", "rmse", "mase", "relmae", "coverage")


@dataclass
class Slices:
    requests: dict[str, MetricRequest]

    def groups(self, results: dict[MetricRequest, Estimates]) -> dict[str, Group]:
        """Those that have rows. A metric that needs an input the table lacks is not repeated for each."""
        return {
            name: Group(
                rows=results[request].summary.rows,
                metrics={metric.key: results[request].estimates[metric.key].measure for metric in request.computable},
            )
            for name, request in self.requests.items()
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
    return Slices(dict(zip(map(" & ".join, combinations), evaluator.parts(model, selections), strict=True)))


def by_horizon(evaluator: Evaluator, model: int) -> Slices:
    extent = evaluator.first_pass.horizons
    if extent is None or extent.low == extent.high:
        return Slices({})
    first, last = int(extent.low), int(extent.high)
    width = -(-(last - first + 1) // _HORIZONS)
    spans = [HorizonSpan(start, min(start + width - 1, last)) for start in range(first, last + 1, width)]
    requests = evaluator.parts(model, [_steps_ahead(*span) for span in spans], _HORIZON_METRICS)
    return Slices({span.key: request for span, request in zip(spans, requests, strict=True)})


def _steps_ahead(start: int, end: int) -> Where:
    def within(batch: Batch) -> Array:
        assert batch.horizon is not None
        return batch.horizon == start if start == end else (batch.horizon >= start) & (batch.horizon <= end)

    return Where(within)
