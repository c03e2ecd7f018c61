"""Estimates totals and proportions, for the whole model or for many classes at once."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.metric import Metric, Share, Total
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.core.terms import Term
from reporter.metrics.estimation.estimate import BlockStats, Estimate, undefined, without_interval
from reporter.record.measure import Measure


def from_counts(stats: BlockStats, metric: Metric, compute: Share | Total, classes: slice | None) -> list[Estimate]:
    """One estimate for each of the classes; with None, a single one."""
    if isinstance(compute, Total):
        counts = stats.totals[compute.term][..., classes].tolist()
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
    worth = _effective_trials(share, trials, apply(stats.summary.squares or stats.totals))
    blocks = np.count_nonzero(block_trials, axis=0)
    if stats.dependent:
        worth = allow_for_dependence(worth, share, influence, blocks)
    low, high = (rescale(end) for end in intervals.wilson(share, worth))
    influence *= (rescale(share + 1e-6) - rescale(share - 1e-6)) / 2e-6
    for each, value in enumerate(rescale(share).tolist()):
        if not trials[each]:
            yield undefined(metric.degenerate)
        elif not stats.request.intervals:
            yield without_interval(value, None)
        elif stats.dependent and blocks[each] < MIN_BLOCKS:
            yield without_interval(value, "too-few-blocks")
        else:
            ends = min(float(low[each]), value), max(float(high[each]), value)
            yield Estimate(Measure(value=value, low=ends[0], high=ends[1], method="wilson"), influence[:, each])


def _effective_trials(share: Floats, trials: Floats, squares: Array) -> Floats:
    """How many equal rows would give this proportion's variance. Without weights, the trials themselves."""
    of_successes, of_trials = squares
    variance = (of_successes * (1 - share) ** 2 + (of_trials - of_successes) * share**2) / trials**2
    return np.where((share > 0) & (share < 1), share * (1 - share) / variance, trials**2 / of_trials)


def allow_for_dependence(worth: Any, share: Any, influence: Floats, blocks: Any) -> Any:
    """Korn and Graubard's effective number of trials. With no variation to go by, each block counts once."""
    spread = intervals.standard_error(influence) * intervals.critical_value(np.maximum(blocks - 1, 1)) / intervals.Z
    return np.minimum(worth, np.where((share > 0) & (share < 1), share * (1 - share) / spread**2, blocks))
