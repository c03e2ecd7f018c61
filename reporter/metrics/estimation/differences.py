"""The difference between two sets of predictions for the same rows, with its interval and test."""

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Floats
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core import intervals
from reporter.metrics.estimation.estimate import Estimate, perfect_value, power_of
from reporter.metrics.estimation.gap import Gap
from reporter.metrics.estimation.result import Estimates
from reporter.record.measure import Difference, Measure, shortfall


def paired_difference(model: Estimates, reference: Estimates, key: str) -> Difference:
    """The model's value minus the reference's. Both must be measured on the same rows and blocks."""
    one, other = model.estimates[key], reference.estimates[key]
    if one.measure.value is None or other.measure.value is None:
        missing = one.measure if one.measure.value is None else other.measure
        return Difference(value=None, cause=missing.cause, rows=missing.rows)
    bounds = [each.measure.error_bound for each in (one, other) if each.measure.error_bound is not None]
    difference = Difference(value=one.measure.value - other.measure.value, error_bound=sum(bounds) if bounds else None)
    metric = CATALOGUE[key]
    if one.influence is None or other.influence is None:
        _add_bounds(difference, one.measure, other.measure)
    else:
        influence, larger = one.influence - other.influence, max(one.measure.value, other.measure.value, key=abs)
        difference.cause = model.why_no_interval(influence, larger)
        if difference.cause is None:
            distances = [_distance(each.measure, metric) for each in (one, other)]
            better, worse = (model, reference) if distances[0] <= distances[1] else (reference, model)
            gap, blocks = Gap(), model.context.blocks
            if blocks.over_time and not model.context.classifies and metric.direction != "none":
                gap = Gap.of(better.course, worse.course, blocks.one_origin)
            if metric.direction == "zero":
                # One model can lean further than the other for long, however little the errors persist.
                gap = replace(gap, persistence=1)
            add_paired_test(difference, influence, model, metric, replace(gap, luck=gap.luck * max(distances)))
            _add_ratio_test(difference, one, other, model, metric, gap)
    keep_in_range(difference, metric)
    return difference


def _distance(measure: Measure, metric: Metric) -> float:
    return abs(shortfall(measure.value or 0, metric.info))


def keep_in_range(difference: Difference, metric: Metric) -> None:
    lowest, highest = metric.bounds
    if None not in (lowest, highest) and difference.low is not None and difference.high is not None:
        span = (highest or 0) - (lowest or 0)
        difference.low, difference.high = max(difference.low, -span), min(difference.high, span)


def _add_bounds(difference: Difference, one: Measure, other: Measure) -> None:
    """With no test, the far ends of the two intervals, which hold however the two values are correlated."""
    if one.low is None or one.high is None or other.low is None or other.high is None:
        difference.cause = one.cause or other.cause
    else:
        difference.low, difference.high, difference.method = one.low - other.high, one.high - other.low, "bounds"


def add_paired_test(difference: Difference, influence: Floats, model: Estimates, metric: Metric, gap: Gap) -> None:
    """A paired t test on the blocks. Over time it is Diebold and Mariano's, with the cosine estimate.

    The gap's luck is in the unit of the difference.
    """
    value, over_time = difference.value or 0, model.context.blocks.over_time
    reach, difference.p_value = _test(value, influence, model, metric, gap)
    difference.low, difference.high = value - reach, value + reach
    difference.method, difference.test = ("cosine", "diebold-mariano") if over_time else ("bootstrap", "bootstrap")


def _test(value: float, influence: Floats, model: Estimates, metric: Metric, gap: Gap) -> tuple[float, float]:
    """The reach of the interval, and the p-value."""
    error, freedom = model.spread(influence, persistence=gap.persistence)
    error = np.hypot(error, gap.luck * power_of(metric))
    critical = intervals.critical_value(freedom)
    if not model.context.blocks.over_time:
        # Widened where the bootstrap finds heavier tails than Student's.
        widening = np.sort(np.abs(intervals.resampled_t(influence)))[round(0.95 * intervals.RESAMPLES)] / critical
        if model.context.classifies and None not in metric.bounds:
            # A resample may hold no mistake at all. Mistakes are bounded, so one more each way is allowance enough.
            widening = min(widening, np.sqrt(1 + 2 * np.square(influence).max() / error**2))
        error = error * max(widening, 1)
    return float(critical * error), 2 * float(intervals.upper_tail(abs(value) / error, freedom))


def _add_ratio_test(
    difference: Difference, one: Estimate, other: Estimate, model: Estimates, metric: Metric, gap: Gap
) -> None:
    """Tests the ratio of two errors as well, and keeps the clearer result.

    Where the two are equal it is the same test. But where one error is a multiple of the other, their difference varies
    as much as their size does, between large and small series or calm and wild weeks, while their ratio holds.
    """
    perfect = perfect_value(metric)
    if model.context.classifies or perfect is None or one.influence is None or other.influence is None:
        return
    ours, theirs = ((each.measure.value or 0) - perfect for each in (one, other))
    if not ours or not theirs:
        return
    influence = _of_logarithm(one.influence / ours) - _of_logarithm(other.influence / theirs)
    log_ratio = float(np.log(ours / theirs))
    if intervals.standard_error(influence) <= 1e-10 and not gap.luck:
        reach, p_value = 0.0, float(log_ratio == 0)
    else:
        reach, p_value = _test(log_ratio, influence, model, metric, gap)
    if p_value < (difference.p_value or 0):
        difference.p_value = p_value
        if reach < abs(log_ratio):
            # The least that the ratio allows, of the smallest error that the reference may have.
            nearest = other.measure.low if theirs > 0 else other.measure.high
            least = np.expm1(log_ratio - np.copysign(reach, log_ratio)) * (0 if nearest is None else nearest - perfect)
            if (difference.value or 0) > 0:
                difference.low = max(difference.low or 0, float(least))
            else:
                difference.high = min(difference.high or 0, float(least))


def _of_logarithm(relative: Floats) -> Floats:
    """What leaving each block out does to the logarithm of a root mean square, so that no one block decides."""
    return -np.log(np.maximum(1 - 2 * relative, 1e-6)) / 2
