"""Estimates a metric that is a function of means."""

from collections.abc import Callable, Iterator

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.metric import Metric, OfMeans
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.core.terms import View
from reporter.metrics.estimation import bounds
from reporter.metrics.estimation.estimate import (
    BlockStats,
    Estimate,
    undefined,
    with_interval,
    within_bounds,
    without_interval,
)
from reporter.metrics.estimation.proportions import of_events, of_rare_mistakes

# The part of a block that is added and removed to differentiate a metric.
_STEP = 1e-3
# With fewer mistakes, or fewer right answers, some resamples hold hardly any and the bootstrap is erratic.
_ENOUGH_TO_RESAMPLE = 30


def from_means(stats: BlockStats, metric: Metric, compute: OfMeans) -> Estimate:
    constants = {"size": stats.size, "features": stats.context.features} if compute.takes_size else {}

    def at(added: Callable[[Array], Array]) -> Floats:
        """The metric after changing every total by a function of its blocks' sums; a value for each change."""
        weight = stats.weight + added(stats.sums[View.weight])
        means = [((stats.totals[term] + added(stats.sums[term])).T / weight).T for term in compute.terms]
        return np.asarray(compute.function(*means, **constants), dtype=float)

    value = float(at(lambda sums: np.zeros_like(sums[:1]))[0])
    if not np.isfinite(value):
        return undefined(metric.degenerate)
    value = within_bounds(metric, value)
    if compute.no_interval or not stats.request.intervals:
        return without_interval(value, compute.no_interval)
    if compute.sums_gaps:
        return bounds.of_summed_gaps(stats, compute.terms[0], value)
    if compute.unstable and compute.unstable.function(*map(stats.mean, compute.unstable.terms)):
        return without_interval(value, "few-rows-dominate")
    if _has_rare_classes(stats, 0.1 if compute.equal_classes else 0.5):
        return without_interval(value, "too-few-rows")

    influence = (at(lambda sums: _STEP * sums) - at(lambda sums: -_STEP * sums)) / (2 * _STEP)
    if compute.counts_events:
        return of_events(stats, value, influence, expected=compute.terms[1])
    bias = 0.0
    if metric.layer == "averages":
        # Ratios within small classes are biased, and averaging many classes removes noise but not bias.
        jackknife = at(lambda sums: -sums)
        bias = float(np.nan_to_num((len(jackknife) - 1) * (jackknife.mean() - value)))

    def shifted(change: float) -> float:
        # Reweighting the blocks, rather than adding to the value, keeps RMSE's interval the root of MSE's.
        tilt = influence * change / np.square(influence).sum()
        return float(at(lambda sums: np.einsum("b,b...->...", tilt, sums)[None])[0]) - bias

    if ClassRows.tp not in compute.terms:
        return with_interval(stats, metric, value, influence, shifted)
    hits, misses = (round(stats.mean(term).sum() * stats.summary.rows) for term in (ClassRows.tp, ClassRows.fn))
    if min(hits, misses) < _ENOUGH_TO_RESAMPLE:
        estimate = of_rare_mistakes(stats, metric, value, influence)
    else:
        estimate = with_interval(stats, metric, value, influence, shifted)
    if (measure := estimate.measure).low is not None and measure.high is not None:
        nearby = [within_bounds(metric, end) for end in _with_unseen_rows(stats, compute) if np.isfinite(end)]
        measure.low, measure.high = min([measure.low, *nearby]), max([measure.high, *nearby])
    return estimate


def _with_unseen_rows(stats: BlockStats, compute: OfMeans) -> Iterator[float]:
    """The metric if the rarest class had as many more misses, or hits, as a sample can lack entirely by chance.

    A class that happens to have none shows no variance, which leaves the interval too narrow.
    """
    tp, fp, fn = (stats.mean(term) for term in (ClassRows.tp, ClassRows.fp, ClassRows.fn))
    classes, shares = np.arange(len(tp)), tp + fn
    rarest = np.argmin(np.where(shares > 0, shares, np.inf))
    unseen = shares[rarest] * intervals.Z**2 / (shares[rarest] * stats.effective_rows + intervals.Z**2)
    # A miss is taken to go to the class that has the most false alarms.
    other = np.argmax(np.where(classes == rarest, -1, fp))
    for missed in (min(unseen, tp[rarest]), -min(unseen, fn[rarest], fp[other])):
        own, others = missed * (classes == rarest), missed * (classes == other)
        means = {ClassRows.tp: tp - own, ClassRows.fp: fp + others, ClassRows.fn: fn + own}
        yield float(compute.function(*(means[term] for term in compute.terms)))


def _has_rare_classes(stats: BlockStats, share: float) -> bool:
    """Whether this share of the classes that occur have too few rows to resample."""
    if ClassRows.tp not in stats.totals:
        return False
    shares = stats.mean(ClassRows.tp) + stats.mean(ClassRows.fn)
    return bool(round(np.quantile(shares[shares > 0], share, method="lower") * stats.summary.rows) < MIN_BLOCKS)
