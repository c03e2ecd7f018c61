"""The difference between two sets of predictions for the same rows, with its interval and test."""

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.core import intervals
from reporter.metrics.estimation.result import Estimates
from reporter.record.measure import Difference


def paired_difference(model: Estimates, reference: Estimates, key: str) -> Difference:
    """The model's value minus the reference's. Both must be measured on the same rows and blocks."""
    one, other = model.estimates[key], reference.estimates[key]
    if one.measure.value is None or other.measure.value is None:
        missing = one.measure if one.measure.value is None else other.measure
        return Difference(value=None, cause=missing.cause, rows=missing.rows)
    bounds = [each.measure.error_bound for each in (one, other) if each.measure.error_bound is not None]
    difference = Difference(value=one.measure.value - other.measure.value, error_bound=sum(bounds) if bounds else None)
    if one.influence is None or other.influence is None:
        difference.cause = one.measure.cause or other.measure.cause
        return difference
    influence, larger = one.influence - other.influence, max(one.measure.value, other.measure.value, key=abs)
    if model.request.wandering and reference.request.wandering:
        difference.cause = "too-few-blocks"
    elif cause := intervals.why_no_interval(influence, larger, model.dependent):
        difference.cause = cause
    else:
        add_paired_test(difference, influence, model)
    return difference


def add_paired_test(difference: Difference, influence: Floats, model: Estimates) -> None:
    """A paired t test on the blocks, widened where the bootstrap finds heavier tails than Student's.

    On stretches of time it is the Diebold-Mariano test with Harvey, Leybourne and Newbold's correction.
    """
    value, freedom = difference.value or 0, len(influence) - 1
    critical = float(intervals.critical_value(freedom))
    resampled = np.sort(np.abs(intervals.resampled_t(influence)))[round(0.95 * intervals.RESAMPLES)]
    error = float(intervals.standard_error(influence) * max(resampled / critical, 1))
    difference.low, difference.high, difference.method = value - critical * error, value + critical * error, "bootstrap"
    difference.p_value = 2 * float(intervals.upper_tail(abs(value) / error, freedom))
    difference.test = "diebold-mariano" if model.context.blocks.resampled == "time" else "bootstrap"
