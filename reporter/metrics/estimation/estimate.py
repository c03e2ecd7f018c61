"""What every way of estimating a metric starts from and ends with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import EvalContext, Term, View
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import MetricRequest
from reporter.record.measure import Cause, Measure


class BlockStats:
    """A request's summary and ranks, over the blocks that have rows."""

    def __init__(self, context: EvalContext, request: MetricRequest, summary: BlockSums, ranks: Ranks) -> None:
        self.context, self.request, self.summary, self.ranks = context, request, summary, ranks
        self.dependent = context.blocks.dependent
        self.occupied = summary.sums[View.weight] > 0
        self.sums = {term: sums[self.occupied] for term, sums in summary.sums.items()}
        self.totals = {term: sums.sum(axis=0) for term, sums in self.sums.items()}
        self.weight = float(self.totals[View.weight])
        self.size = self.weight if context.whole_weights else summary.rows

    def mean(self, term: Term) -> Any:
        return self.totals[term] / self.weight


@dataclass
class Estimate:
    measure: Measure
    # How much each block moves the value, for paired comparisons.
    influence: Floats | None = None


def undefined(cause: Cause | None, rows: int | None = None) -> Estimate:
    return Estimate(Measure(value=None, cause=cause or "not-finite", rows=rows))


def without_interval(value: float, cause: Cause | None) -> Estimate:
    return Estimate(Measure(value=value, cause=cause))


def within_bounds(metric: Metric, value: float) -> float:
    low, high = metric.bounds
    return float(min(max(value, -np.inf if low is None else low), np.inf if high is None else high))


def bootstrapped(
    stats: BlockStats, metric: Metric, value: float, influence: Floats, shifted: Callable[[float], float]
) -> Estimate:
    """`shifted(change)` is the metric when moved by about that much, in a way that respects its shape."""
    measure = Measure(value=value, cause=intervals.why_no_interval(influence, value, stats.dependent))
    if measure.cause is None:
        ends = []
        for change in intervals.studentised_reach(influence, _tail_skew(stats, metric, influence)):
            end = shifted(change)
            # Far from the value, a shift can leave the metric's domain.
            ends.append(
                within_bounds(metric, end if np.isfinite(end) and (end - value) * change > 0 else value + change)
            )
        measure.low, measure.high, measure.method = min(ends[0], value), max(ends[1], value), "bootstrap"
    return Estimate(measure, influence)


def _tail_skew(stats: BlockStats, metric: Metric, influence: Floats) -> float:
    """How strongly, and on which side, errors larger than any seen could move the metric."""
    if stats.context.classifies:
        return 0
    own = intervals.skewness(influence)
    if metric.layer != "variance" or NumericRows.squared_error not in stats.sums:
        return own
    # The actuals' spread partly masks the errors' tail.
    of_errors = stats.sums[NumericRows.squared_error] - stats.mean(NumericRows.squared_error) * stats.sums[View.weight]
    return (own + intervals.skewness(of_errors) * (-1 if metric.direction == "higher" else 1)) / 2
