"""Estimates a metric that is a function of means."""

from collections.abc import Callable

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.metric import Metric, OfMeans
from reporter.metrics.core.blocks import MIN_BLOCKS
from reporter.metrics.core.terms import View
from reporter.metrics.estimation.estimate import (
    BlockStats,
    Estimate,
    bootstrapped,
    undefined,
    within_bounds,
    without_interval,
)

# The part of a block that is added and removed to differentiate a metric.
_STEP = 1e-3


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
    if compute.unstable and compute.unstable.function(*map(stats.mean, compute.unstable.terms)):
        return without_interval(value, "few-rows-dominate")
    if _has_rare_classes(stats, 0.1 if compute.equal_classes else 0.5):
        return without_interval(value, "too-few-rows")

    influence = (at(lambda sums: _STEP * sums) - at(lambda sums: -_STEP * sums)) / (2 * _STEP)
    bias = 0.0
    if metric.layer == "averages":
        # Ratios within small classes are biased, and averaging many classes removes noise but not bias.
        jackknife = at(lambda sums: -sums)
        bias = float(np.nan_to_num((len(jackknife) - 1) * (jackknife.mean() - value)))

    def shifted(change: float) -> float:
        # Reweighting the blocks, rather than adding to the value, keeps RMSE's interval the root of MSE's.
        tilt = influence * change / np.square(influence).sum()
        return float(at(lambda sums: np.einsum("b,b...->...", tilt, sums)[None])[0]) - bias

    return bootstrapped(stats, metric, value, influence, shifted)


def _has_rare_classes(stats: BlockStats, share: float) -> bool:
    """Whether this share of the classes that occur have too few rows to resample."""
    if ClassRows.tp not in stats.totals:
        return False
    shares = stats.mean(ClassRows.tp) + stats.mean(ClassRows.fn)
    return bool(round(np.quantile(shares[shares > 0], share, method="lower") * stats.summary.rows) < MIN_BLOCKS)
