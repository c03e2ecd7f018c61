"""Estimates the metrics that need sorted values: quantiles of the error, and statistics of a ranking."""

import numpy as np
from msgspec.structs import replace

from reporter.metrics.catalogue.metric import Metric, OfRanking
from reporter.metrics.core import intervals
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.core.ranking import Ranking, RankStatistic
from reporter.metrics.core.terms import View
from reporter.metrics.estimation import bounds
from reporter.metrics.estimation.estimate import (
    BlockStats,
    Estimate,
    for_other_periods,
    undefined,
    with_interval,
    within_bounds,
    without_interval,
)
from reporter.metrics.estimation.proportions import allow_for_dependence
from reporter.record.measure import Measure

# Large errors of dependent rows come in runs, so a quantile's interval needs this many rows' worth beyond it.
_DEPENDENT_TAIL_ROWS = 8
# Below this many rows in a class, or this many standard errors from 0 or 1, the AUC is too skewed for ± errors.
_ENOUGH_ROWS, _SYMMETRIC_ERRORS = 30, 5


def from_quantile(stats: BlockStats, metric: Metric, level: float) -> Estimate:
    errors = stats.ranks.errors
    assert errors is not None
    value = float(errors.quantile(level, stats.context.whole_weights))
    if level == 1 or not stats.request.intervals:
        estimate = without_interval(value, "extreme-value" if level == 1 else None)
    else:
        estimate = _woodruff(stats, errors, metric.key, level, value)
        estimate.measure = for_other_periods(stats, metric, estimate.measure)
    estimate.measure.error_bound = errors.error_bound(level)
    return estimate


def _woodruff(stats: BlockStats, errors: Distribution, key: str, level: float, value: float) -> Estimate:
    """An interval for the share of rows below the value, mapped through the quantiles."""
    worth = stats.effective_rows
    influence = None
    if (below := stats.ranks.influence.get(key)) is not None:
        influence = (below[stats.occupied] - below.sum() * stats.sums[View.weight] / stats.weight) / stats.weight
    if stats.dependent and influence is not None:
        worth = float(allow_for_dependence(worth, level, *stats.spread(influence)))
        if not stats.testable or stats.wanders(influence) or (1 - level) * worth < _DEPENDENT_TAIL_ROWS:
            return without_interval(value, "too-few-blocks")
    # The largest error must be above the true quantile at least 39 times in 40.
    if level**worth > 0.025:
        return without_interval(value, "too-few-rows")
    reach = intervals.Z * np.sqrt(level * (1 - level) / worth)
    # The second-order term of Cornish and Fisher allows for the binomial's skew.
    skew = (1 - 2 * level) * (intervals.Z**2 - 1) / 6 / worth
    levels = ((level + skew + np.array([-reach, reach])) * worth - 0.5) / (worth - 1)
    low, high = errors.quantile(np.clip(levels, 0, 1), stats.context.whole_weights).tolist()
    measure = Measure(value=value, low=min(low, value), high=max(high, value), method="order-statistics")
    return Estimate(measure, None if influence is None else -influence * (high - low) / (2 * reach))


def from_rankings(stats: BlockStats, metric: Metric, compute: OfRanking, labels: list[int]) -> Estimate:
    """The mean over those of the classes that have rows on both sides."""
    if compute != (plain := OfRanking(compute.statistic)):
        low, high = (None if end is None else (end - compute.offset) / compute.factor for end in metric.bounds)
        return _rescaled(from_rankings(stats, replace(metric, bounds=(low, high)), plain, labels), compute)
    rankings = {label: stats.ranks.rankings[label] for label in labels if label in stats.ranks.rankings}
    if not rankings:
        return undefined(metric.degenerate)
    value = within_bounds(metric, float(np.mean([each.value(compute.statistic) for each in rankings.values()])))
    if not stats.request.intervals:
        estimate = without_interval(value, None)
    elif compute.statistic is RankStatistic.KS:
        estimate = bounds.of_ks(stats, next(iter(rankings)), value)
    else:
        estimate = _of_rankings(stats, metric, compute.statistic, value, rankings)
    binned = [bound for each in rankings.values() if (bound := each.error_bound(compute.statistic)) is not None]
    estimate.measure.error_bound = float(np.mean(binned)) if binned else None
    return estimate


def _rescaled(estimate: Estimate, compute: OfRanking) -> Estimate:
    measure = estimate.measure
    numbers = (measure.value, measure.low, measure.high)
    measure.value, measure.low, measure.high = (None if each is None else compute.rescaled(each) for each in numbers)
    measure.error_bound = measure.error_bound and compute.factor * measure.error_bound
    return Estimate(measure, None if estimate.influence is None else compute.factor * estimate.influence)


def _of_rankings(
    stats: BlockStats, metric: Metric, statistic: RankStatistic, value: float, rankings: dict[int, Ranking]
) -> Estimate:
    influence = np.mean([stats.ranks.influence[statistic, label] for label in rankings], axis=0)[stats.occupied]
    if statistic is RankStatistic.AUC and not stats.dependent:
        variance = stats.ranks.variance[next(iter(rankings)) if len(rankings) == 1 else "mean"]
        return Estimate(_delong(value, variance, list(rankings.values())), influence)
    if float(np.median([ranking.fewest for ranking in rankings.values()])) < _ENOUGH_ROWS:
        return without_interval(value, "too-few-rows")
    return with_interval(
        stats, metric, value, influence, lambda change: intervals.bounded_shift(value, change, *metric.bounds)
    )


def _delong(auc: float, variance: float, rankings: list[Ranking]) -> Measure:
    error, fewest = float(np.sqrt(variance)), min(ranking.fewest for ranking in rankings)
    if max(ranking.fewest for ranking in rankings) < 2:
        return Measure(value=auc, cause="too-few-rows")
    if error < 1e-12 or auc in (0, 1):
        return Measure(value=auc, cause="no-variation")
    if fewest >= _ENOUGH_ROWS and min(auc, 1 - auc) >= _SYMMETRIC_ERRORS * error:
        return Measure(value=auc, low=auc - intervals.Z * error, high=auc + intervals.Z * error, method="delong")
    if fewest < _ENOUGH_ROWS:
        # A handful of rows may miss the hard cases, and then understate their own variance.
        error = max(error, float(np.sqrt(sum(each.usual_auc_variance for each in rankings))) / len(rankings))
    low, high = (intervals.logistic_shift(auc, side * intervals.Z * error) for side in (-1, 1))
    return Measure(value=auc, low=low, high=high, method="delong-logit")
