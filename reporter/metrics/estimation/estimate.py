"""What every way of estimating a metric starts from and ends with."""

from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core import intervals, variance
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.core.terms import EvalContext, Term, View, lazy
from reporter.metrics.estimation.block_sums import BlockSums
from reporter.metrics.estimation.gap import Course, Gap
from reporter.metrics.estimation.influence import Ranks
from reporter.metrics.estimation.request import MetricRequest
from reporter.record.measure import Cause, Measure

# A bootstrap that reaches this many times as far as Student's t has resamples without the few rows that vary.
_ERRATIC = 100
# An interval that reaches this many times the error says only that a few rows or series make it.
_BOUNDLESS = 10
# The factors by which errors may differ in seasons that nothing has seen, and by which the rare shocks that a
# period lacks may raise a root mean square.
_OTHER_SEASONS, _RARE_SHOCKS = 2, 1.5
_OF_SQUARES = ("mse", "rmse", "crmsd", "rmsse")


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
        # As many rows of equal weight would be worth as much.
        self.effective_rows = self.weight**2 / float(summary.squares.get(View.weight, self.weight))
        self.too_few: Cause = "too-few-blocks" if self.dependent else "too-few-rows"

    def mean(self, term: Term) -> Any:
        return self.totals[term] / self.weight

    def influence_on_mean(self, term: Term) -> Floats:
        return (self.sums[term] - np.multiply.outer(self.sums[View.weight], self.mean(term))) / self.weight

    def _in_place(self, values: Array) -> Array:
        placed = np.zeros((len(self.occupied), *values.shape[1:]), values.dtype)
        placed[self.occupied] = values
        return placed

    def spread(self, influence: Floats, counted: Array | None = None, persistence: float = 1) -> tuple[Any, Any]:
        """`Blocks.spread`, for the blocks that have rows, or those of them that are `counted`."""
        occupied = self.occupied if counted is None else self._in_place(counted)
        return self.context.blocks.spread(self._in_place(influence), occupied, persistence)

    def margins(self, influence: Floats) -> list[Floats]:
        """`Blocks.margins`, where there are rows."""
        if self.context.blocks.resampled != "panel":
            return [influence]
        of = self.context.blocks.margins
        return [sums[rows > 0] for sums, rows in zip(of(self._in_place(influence)), of(self.occupied), strict=True)]

    def has_enough(self, counted: Array) -> Any:
        """Whether the `counted` blocks span enough series, stretches or rows to show how a result varies."""
        counts = [np.count_nonzero(each, axis=0) for each in self.context.blocks.margins(self._in_place(counted))]
        return (np.max(counts, axis=0) >= MIN_BLOCKS) & self.context.blocks.testable

    @lazy
    def testable(self) -> bool:
        return bool(self.has_enough(self.occupied[self.occupied]))

    def why_no_interval(self, influence: Floats, value: float) -> Cause | None:
        if not self.testable:
            return self.too_few
        error = intervals.standard_error(influence)
        if not np.isfinite(error):
            return "few-rows-dominate"
        # Numerical differentiation leaves noise of this order where a metric does not vary.
        return "no-variation" if error <= 1e-10 * abs(value) else None

    @lazy
    def course(self) -> Course:
        """Of dated amounts."""
        return self._course(NumericRows.error, NumericRows.squared_error)

    def _course(self, signed: Term, squared: Term) -> Course:
        sums, by_series = self.summary.sums, self.context.blocks.by_series
        weight, error = (by_series(sums[term]).sum(axis=0) for term in (View.weight, signed))
        return Course(error[weight > 0] / weight[weight > 0], weight[weight > 0] / self.weight, self.mean(squared))

    def luck_against_benchmark(self, ahead: bool) -> float:
        """`Gap.luck`, so that a ratio to the benchmark is no surer than the test against it."""
        pair = self.course, self._course(NumericRows.signed_benchmark_error, NumericRows.squared_benchmark_error)
        better, worse = pair if ahead else pair[::-1]
        return Gap.of(better, worse, self.context.blocks.one_origin).luck

    @lazy
    def wandering(self) -> bool:
        """Whether the errors keep their level for much of the period."""
        if self.context.classifies or not self.context.blocks.over_time:
            return False
        return variance.slow_share(self.course.levels) > variance.WANDERING

    @property
    def shared_shocks(self) -> float:
        """The part of the variation among stretches that their rows share, beyond twice what chance gives them.

        It is 0 where other series or a history show the slower shocks.
        """
        if self.context.classifies or self.context.blocks.resampled != "time" or self.context.change_to_history:
            return 0
        (levels, shares, mean_square), mean = self.course, self.mean(NumericRows.error)
        between = shares @ np.square(levels - mean)
        by_chance = max(mean_square - mean**2, 0) * (len(levels) - 1) / self.effective_rows
        return float(1 - 2 * by_chance / between) if between > 2 * by_chance > 0 else 0

    def wanders(self, influence: Floats) -> bool:
        """Whether the errors wander and this quantity follows them. A panel's series still show how it varies."""
        return self.context.blocks.resampled == "time" and self.wandering and variance.persists(influence)


class Estimate(Struct):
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


def perfect_value(metric: Metric) -> float | None:
    return {"lower": metric.bounds[0], "higher": metric.bounds[1]}.get(metric.direction)


def power_of(metric: Metric) -> int:
    """The power of the errors' size that its distance from perfect grows with."""
    return 2 if metric.unit == "squared" or metric.layer in ("variance", "amounts") else 1


def with_interval(
    stats: BlockStats, metric: Metric, value: float, influence: Floats, shifted: Callable[[float], float]
) -> Estimate:
    """`shifted(change)` is the metric when moved by about that much, in a way that respects its shape."""
    cause = "too-few-blocks" if stats.wanders(influence) else stats.why_no_interval(influence, value)
    measure = Measure(value=value, cause=cause)
    ends = None if cause else _ends(stats, metric, value, influence, shifted)
    if ends and not _is_boundless(stats, metric, value, ends):
        low, high = (within_bounds(metric, end) for end in ends)
        measure.low, measure.high = min(low, value), max(high, value)
        measure.method = "cosine" if stats.context.blocks.over_time else "bootstrap"
    elif measure.cause is None:
        measure.cause = "too-few-blocks" if stats.wandering else "few-rows-dominate"
    return Estimate(for_other_periods(stats, metric, measure), influence)


def _ends(
    stats: BlockStats, metric: Metric, value: float, influence: Floats, shifted: Callable[[float], float]
) -> list[float] | None:
    tail = _tail(stats, metric, influence)
    if stats.context.blocks.over_time:
        error, freedom = stats.spread(influence)
        if metric.layer == "benchmark" and metric.direction == "lower":
            error = np.hypot(error, value * stats.luck_against_benchmark(value < 1))
        reach = float(error * intervals.critical_value(freedom))
        changes = intervals.stretched(-reach, reach, *tail)
        return [intervals.bounded_shift(value, change, *metric.bounds) for change in changes]
    below, above = intervals.studentised_reach(influence)
    reach = intervals.standard_error(influence) * intervals.critical_value_for(len(influence))
    if max(-below, above) > _ERRATIC * reach:
        return None
    ends = []
    for change in intervals.stretched(below, above, *tail):
        end = shifted(change)
        # Far from the value, a shift can leave the metric's domain.
        ends.append(end if np.isfinite(end) and (end - value) * change > 0 else value + change)
    return ends


def _is_boundless(stats: BlockStats, metric: Metric, value: float, ends: list[float]) -> bool:
    if stats.context.classifies or (perfect := perfect_value(metric)) is None or value == perfect:
        return False
    return bool(max((end - perfect) / (value - perfect) for end in ends) > _BOUNDLESS ** power_of(metric))


def for_other_periods(stats: BlockStats, metric: Metric, measure: Measure) -> Measure:
    """A size of error whose interval also covers a period like the history, or at another level.

    A period that holds no holiday or storm shows no trace of them in its own variance.
    """
    context = stats.context
    sized = metric.layer in ("size", "scaled") and metric.direction == "lower"
    if not sized or not context.blocks.over_time or measure.low is None or measure.high is None:
        return measure
    if np.isinf(context.level_reach):
        return Measure(value=measure.value, cause="level-wanders")
    ends, value, power = np.array([measure.low, measure.high]), measure.value, power_of(metric)
    at_other_levels = ends
    if measure.low and value:
        # With no history to show the slower shocks, they are taken to be as large as those seen.
        ends = ends * np.clip(ends / value, 1 / 2, 2) ** stats.shared_shocks
        # A scaled error's scale follows the level too, part of the way.
        level = np.log(context.level_reach) * power / (2 if metric.layer == "scaled" else 1)
        # Chance and the level are independent, so their reaches add as squares.
        at_other_levels = value * np.exp(np.array([-1, 1]) * np.hypot(np.log(ends / value), level)) if level else ends
    as_in_history = ends / (context.change_to_history or 1) ** power
    measure.low = float(min(at_other_levels[0], as_in_history[0]))
    measure.high = float(max(at_other_levels[1], as_in_history[1]))
    if value and context.change_to_history:
        unseen = np.log(_OTHER_SEASONS) * context.unseen_seasons, np.log(_RARE_SHOCKS) * (metric.key in _OF_SQUARES)
        measure.high = float(value * np.exp(np.hypot(np.log(measure.high / value), power * np.hypot(*unseen))))
        if measure.low > 0:
            measure.low = float(value / np.exp(np.hypot(np.log(measure.low / value), power * unseen[0])))
    return measure


def _tail(stats: BlockStats, metric: Metric, influence: Floats) -> tuple[float, int]:
    """How strongly, and on which side, errors larger than any seen could move the metric; and over how many blocks."""
    if stats.context.classifies:
        return 0, len(influence)
    margins = stats.margins(influence)
    widest = max(range(len(margins)), key=lambda at: margins[at] @ margins[at])
    skew = intervals.skewness(margins[widest])
    if metric.layer == "variance" and NumericRows.squared_error in stats.sums:
        # The actuals' spread partly masks the errors' tail.
        of_errors = intervals.skewness(stats.margins(stats.influence_on_mean(NumericRows.squared_error))[widest])
        skew = (skew + of_errors * (-1 if metric.direction == "higher" else 1)) / 2
    return skew, len(margins[widest])
