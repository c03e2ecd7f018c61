"""Estimates totals and proportions, for the whole model or for many classes at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.metric import Metric, Share, Total
from reporter.metrics.core import intervals
from reporter.metrics.core.terms import Term
from reporter.metrics.estimation.estimate import BlockStats, Estimate, undefined, without_interval
from reporter.record.measure import Measure


def from_counts(stats: BlockStats, metric: Metric, compute: Share | Total, classes: slice | None) -> list[Estimate]:
    """One estimate for each of the classes; with None, a single one."""
    if isinstance(compute, Total):
        counts = stats.totals[compute.terms[0]][..., classes].tolist()
        return [without_interval(int(count) if count.is_integer() else count, None) for count in counts]

    def apply(sums: dict[Term, Array]) -> Array:
        return np.asarray(compute.function(*(sums[term] for term in compute.terms)))[..., classes]

    return list(_proportions(stats, metric, compute.rescale, apply))


def _proportions(
    stats: BlockStats, metric: Metric, rescale: Callable[[Array], Array], apply: Callable[[dict[Term, Array]], Array]
) -> Iterator[Estimate]:
    successes, trials = apply(stats.totals)
    block_successes, block_trials = apply(stats.sums)
    share = np.minimum(successes / trials, 1)
    influence = (block_successes - share * block_trials) / trials
    worth = effective_trials(share, trials, apply(stats.summary.squares or stats.totals))
    enough = np.ones(len(share), bool)
    if stats.dependent and stats.request.intervals:
        worth = allow_for_dependence(worth, share, *stats.spread(influence, block_trials > 0))
        enough = stats.has_enough(block_trials > 0)
    low, high = (rescale(end) for end in intervals.wilson(share, worth))
    influence *= (rescale(share + 1e-6) - rescale(share - 1e-6)) / 2e-6
    for each, value in enumerate(rescale(share).tolist()):
        if not trials[each]:
            yield undefined(metric.degenerate)
        elif not stats.request.intervals:
            yield without_interval(value, None)
        elif not enough[each] or stats.wanders(influence[:, each]):
            yield without_interval(value, "too-few-blocks")
        else:
            ends = min(float(low[each]), value), max(float(high[each]), value)
            yield Estimate(Measure(value=value, low=ends[0], high=ends[1], method="wilson"), influence[:, each])


def effective_trials(share: Floats, trials: Floats, squares: Array) -> Floats:
    """How many equal rows would give this proportion's variance. Without weights, the trials themselves."""
    of_successes, of_trials = squares
    variance = (of_successes * (1 - share) ** 2 + (of_trials - of_successes) * share**2) / trials**2
    return np.where((share > 0) & (share < 1), share * (1 - share) / variance, trials**2 / of_trials)


def allow_for_dependence(worth: Any, share: Any, error: Any, freedom: Any) -> Any:
    """Korn and Graubard's effective number of trials. With no variation to go by, each block counts once."""
    spread = error * intervals.critical_value(np.maximum(freedom, 1)) / intervals.Z
    return np.minimum(worth, np.where((share > 0) & (share < 1), share * (1 - share) / spread**2, freedom + 1))


def of_rare_mistakes(stats: BlockStats, metric: Metric, value: float, influence: Floats) -> Estimate:
    """Wilson's interval for a metric of decisions, taken as a proportion of its range with the same variance."""
    if cause := stats.why_no_interval(influence, value):
        return Estimate(Measure(value=value, cause=cause), influence)
    lowest, span = metric.bounds[0] or 0, (metric.bounds[1] or 1) - (metric.bounds[0] or 0)
    share, (error, freedom) = (value - lowest) / span, stats.spread(influence)
    ends = intervals.wilson(share, allow_for_dependence(np.inf, share, error / span, freedom))
    low, high = (float(lowest + span * end) for end in ends)
    return Estimate(Measure(value=value, low=min(low, value), high=max(high, value), method="wilson"), influence)


def of_events(stats: BlockStats, value: float, influence: Floats, expected: Term) -> Estimate:
    """Wilson's interval in the limit of rare events, for a count over the count expected. It holds with none too."""
    if not stats.testable:
        return without_interval(value, stats.too_few)
    error, freedom = stats.spread(influence)
    if not value:
        pull = intervals.Z**2 / stats.mean(expected) / (freedom + 1 if stats.dependent else stats.effective_rows)
    elif cause := stats.why_no_interval(influence, value):
        return Estimate(Measure(value=value, cause=cause), influence)
    else:
        pull = (error * intervals.critical_value(freedom)) ** 2 / value
    high = float(value + pull / 2 + np.sqrt(pull * value + pull**2 / 4))
    return Estimate(Measure(value=value, low=value**2 / high, high=high, method="wilson"), influence)
