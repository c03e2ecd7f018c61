"""What every way of estimating a metric starts from and ends with."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import EvalContext
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import MetricRequest
from reporter.record.measure import Cause, Measure


class BlockStats:
    """A scope's summary and ranks, over the blocks that have rows."""

    def __init__(self, study: EvalContext, scope: MetricRequest, summary: BlockSums, ranks: Ranks) -> None:
        self.study, self.scope, self.summary, self.ranks = study, scope, summary, ranks
        self.dependent = study.blocks.dependent
        self.occupied = summary.sums["weight"] > 0
        self.sums = {name: sums[self.occupied] for name, sums in summary.sums.items()}
        self.totals = {name: sums.sum(axis=0) for name, sums in self.sums.items()}
        self.weight = float(self.totals["weight"])
        self.size = self.weight if study.whole_weights else summary.rows

    def mean(self, term: str) -> Any:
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
    evidence: BlockStats, metric: Metric, value: float, influence: Floats, shifted: Callable[[float], float]
) -> Estimate:
    """`shifted(change)` is the metric when moved by about that much, in a way that respects its shape."""
    measure = Measure(value=value, cause=intervals.why_no_interval(influence, value, evidence.dependent))
    if measure.cause is None:
        ends = []
        for change in intervals.studentised_reach(influence, _tail_skew(evidence, metric, influence)):
            end = shifted(change)
            # Far from the value, a shift can leave the metric's domain.
            ends.append(
                within_bounds(metric, end if np.isfinite(end) and (end - value) * change > 0 else value + change)
            )
        measure.low, measure.high, measure.method = min(ends[0], value), max(ends[1], value), "bootstrap"
    return Estimate(measure, influence)


def _tail_skew(evidence: BlockStats, metric: Metric, influence: Floats) -> float:
    """How strongly, and on which side, errors larger than any seen could move the metric."""
    if evidence.study.reading.labels:
        return 0
    own = intervals.skewness(influence)
    if metric.layer != "variance" or "squared_error" not in evidence.sums:
        return own
    # The actuals' spread partly masks the errors' tail.
    of_errors = evidence.sums["squared_error"] - evidence.mean("squared_error") * evidence.sums["weight"]
    return (own + intervals.skewness(of_errors) * (-1 if metric.direction == "higher" else 1)) / 2
