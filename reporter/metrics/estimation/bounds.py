"""Bounds for ECE and KS. Chance alone pushes both upwards, so they reach further down than up."""

import numpy as np

from reporter.metrics.core import intervals
from reporter.metrics.core.ranking import RankStatistic
from reporter.metrics.core.terms import Term
from reporter.metrics.estimation.estimate import BlockStats, Estimate, without_interval
from reporter.record.measure import Measure

# The 95th percentile of Kolmogorov's distribution.
_KOLMOGOROV = 1.3581


def _bounded(value: float, below: float, above: float) -> Estimate:
    low, high = max(value - below, 0), min(value + above, 1)
    return Estimate(Measure(value=value, low=float(low), high=float(high), method="bounds"))


def of_summed_gaps(stats: BlockStats, term: Term, value: float) -> Estimate:
    """For the sum of the sizes of several means. Noise adds at most the sum of its own sizes to it."""
    gaps, influence = stats.mean(term), stats.influence_on_mean(term)
    if not stats.testable:
        return without_interval(value, stats.too_few)
    # Dependent rows can move the bins together: all one way, or each further the way that it leans.
    errors, freedom = stats.spread(np.column_stack([influence, influence.sum(1), (influence * np.sign(gaps)).sum(1)]))
    errors *= intervals.critical_value(np.maximum(freedom, 1)) / intervals.Z
    of_bins, together = errors[:-2], errors[-2:].max()
    # A bin in which no event came about shows less variance than it has.
    error = np.hypot(max(np.sqrt(np.square(of_bins).sum()), together), intervals.Z / stats.effective_rows)
    by_chance = np.sqrt(2 / np.pi) * of_bins.sum() + intervals.Z * np.sqrt(1 - 2 / np.pi) * error
    return _bounded(value, max(by_chance, intervals.Z * error), intervals.Z * error)


def of_ks(stats: BlockStats, label: int, value: float) -> Estimate:
    """Below by the most that noise moves the gap at any threshold; above by what it does at the truly best one."""
    ranking = stats.ranks.rankings[label]
    shares = [
        side.rows / stats.summary.rows if side.edges is None else side.total / stats.weight
        for side in (ranking.positives, ranking.negatives)
    ]
    unit = np.sqrt(sum(1 / share for share in shares) / stats.effective_rows)
    if stats.dependent:
        # Dependence is taken to cost as much here as it does the AUC.
        influence = stats.ranks.influence[RankStatistic.AUC, label][stats.occupied]
        if cause := stats.why_no_interval(influence, value):
            return without_interval(value, cause)
        error, freedom = stats.spread(influence)
        unit *= max(error * intervals.critical_value(freedom) / intervals.Z / np.sqrt(stats.ranks.variance[label]), 1)
    # Where the gap is wide, both rates are near 0 or 1 and vary less.
    least = max(value - _KOLMOGOROV * unit, 0.5)
    unit *= 2 * np.sqrt(least * (1 - least))
    return _bounded(value, _KOLMOGOROV * unit, intervals.Z / 2 * unit)
