"""Estimates a metric that is a function of means."""

from collections.abc import Callable

import numpy as np

from reporter.dataset import Array, Floats
from reporter.metrics.catalogue.metric import CONSTANTS, Metric, OfMeans, parameters
from reporter.metrics.core.blocks import MIN_BLOCKS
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


def from_means(evidence: BlockStats, metric: Metric, compute: OfMeans) -> Estimate:
    constants = dict(zip(CONSTANTS, (evidence.size, evidence.study.features), strict=True))
    names = list(compute.own_terms or parameters(compute.function))

    def at(added: Callable[[Array], Array]) -> Floats:
        """The metric after changing every total by a function of its blocks' sums; a value for each change."""
        weight = evidence.weight + added(evidence.sums["weight"])
        means = [
            constants[name]
            if name in constants
            else ((evidence.totals[name] + added(evidence.sums[name])).T / weight).T
            for name in names
        ]
        return np.asarray(compute.function(*means), dtype=float)

    value = float(at(lambda sums: np.zeros_like(sums[:1]))[0])
    if not np.isfinite(value):
        return undefined(metric.degenerate)
    value = within_bounds(metric, value)
    if compute.no_interval or not evidence.scope.intervals:
        return without_interval(value, compute.no_interval)
    if compute.unstable(*map(evidence.mean, parameters(compute.unstable))):
        return without_interval(value, "few-rows-dominate")
    if _has_rare_classes(evidence, 0.1 if compute.equal_classes else 0.5):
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

    return bootstrapped(evidence, metric, value, influence, shifted)


def _has_rare_classes(evidence: BlockStats, share: float) -> bool:
    """Whether this share of the classes that occur have too few rows to resample."""
    if "tp" not in evidence.totals:
        return False
    shares = evidence.mean("tp") + evidence.mean("fn")
    return bool(round(np.quantile(shares[shares > 0], share, method="lower") * evidence.summary.rows) < MIN_BLOCKS)
