"""A scope's metrics from its summary: values, intervals, and each block's influence for paired comparisons."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from reporter.metrics import intervals
from reporter.metrics.blocks import MIN_BLOCKS
from reporter.metrics.declaration import CONSTANTS, ErrorQuantile, Metric, OfMeans, OfRanking, Share, Total, parameters
from reporter.metrics.influence import Ranks
from reporter.metrics.scope import Scope
from reporter.metrics.summary import Summary
from reporter.metrics.views import Study
from reporter.record.measure import Cause, Measure, Measures
from reporter.rows import Array, Floats

_STEP = 1e-3
# Below this many rows in a class, or this many standard errors from 0 or 1, the AUC is too skewed for ± errors.
_SYMMETRIC_ROWS, _SYMMETRIC_ERRORS = 30, 5


@dataclass
class Estimate:
    measure: Measure
    # How much each block that has rows moves the value.
    influence: Floats | None = None


def _undefined(cause: Cause | None, rows: int | None = None) -> Estimate:
    return Estimate(Measure(value=None, cause=cause or "not-finite", rows=rows))


class Result:
    def __init__(self, study: Study, scope: Scope, summary: Summary, ranks: Ranks) -> None:
        self.study, self.scope, self.summary, self.ranks = study, scope, summary, ranks
        self.occupied = summary.sums["weight"] > 0
        self.sums = {name: sums[self.occupied] for name, sums in summary.sums.items()}
        self.totals = {name: sums.sum(axis=0) for name, sums in self.sums.items()}
        self.weight = float(self.totals["weight"])
        self.size = self.weight if study.whole_weights else summary.rows
        self.estimates = {metric.key: self._overall(metric) for metric in scope.metrics}

    @property
    def measures(self) -> Measures:
        return {key: estimate.measure for key, estimate in self.estimates.items()}

    def mean(self, term: str) -> Any:
        return self.totals[term] / self.weight

    def by_class(self, metric: Metric) -> list[Measure]:
        """For each class against the rest."""
        classes = list(range(len(self.study.reading.labels)))
        if blocked := self._blocked(metric):
            return [_undefined(*blocked).measure for _ in classes]
        if isinstance(metric.compute, OfRanking):
            # With two classes and a positive one, only that one is ranked; the other has no entry of its own.
            return [self._of_ranking(metric, metric.compute, [label]).measure for label in classes]
        return [estimate.measure for estimate in self._of_counts(metric, slice(None))]

    def _blocked(self, metric: Metric) -> tuple[Cause, int | None] | None:
        for cause in metric.needs:
            if cause in self.scope.absent or self._lacks(cause):
                return cause, None
        for cause, flag in metric.guards.items():
            if rows := self.summary.flagged[flag]:
                return cause, rows
        if not all(np.isfinite(self.totals[term]).all() for term in metric.terms):
            return "not-finite", None
        return None

    def _lacks(self, cause: Cause) -> bool:
        """Whether these very rows lack something that the table has."""
        if cause == "too-few-rows-for-features":
            return self.size <= (self.study.features or 0) + 1
        term = {"constant-actual": "squared_actual_offset", "no-benchmark": "has_benchmark"}.get(cause)
        return term in self.totals and self.totals[term] == 0

    def _overall(self, metric: Metric) -> Estimate:
        if blocked := self._blocked(metric):
            return _undefined(*blocked)
        match metric.compute:
            case OfMeans() as compute:
                return self._of_means(metric, compute)
            case ErrorQuantile(level):
                return self._quantile(metric, level)
            case OfRanking() as compute:
                return self._of_ranking(metric, compute, list(self.ranks.rankings))
        return next(self._of_counts(metric, slice(1, 2) if metric.per_class else None))

    def _of_means(self, metric: Metric, compute: OfMeans) -> Estimate:
        constants = dict(zip(CONSTANTS, (self.size, self.study.features), strict=True))
        names = list(compute.own_terms or parameters(compute.function))

        def at(added: Callable[[Array], Array]) -> Floats:
            """The metric after changing every total by a function of its blocks' sums; a value for each change."""
            weight = self.weight + added(self.sums["weight"])
            means = [
                constants[name] if name in constants else ((self.totals[name] + added(self.sums[name])).T / weight).T
                for name in names
            ]
            return np.asarray(compute.function(*means), dtype=float)

        value = float(at(lambda sums: np.zeros_like(sums[:1]))[0])
        if not np.isfinite(value):
            return _undefined(metric.degenerate)
        if compute.no_interval or not self.scope.intervals:
            return Estimate(Measure(value=_within(metric, value), cause=compute.no_interval))
        influence = (at(lambda sums: _STEP * sums) - at(lambda sums: -_STEP * sums)) / (2 * _STEP)

        def shifted(change: float) -> float:
            # Reweighting the blocks, rather than adding to the value, keeps RMSE's interval the root of MSE's.
            tilt = influence * change / np.square(influence).sum()
            return float(at(lambda sums: np.einsum("b,b...->...", tilt, sums)[None])[0])

        return self._bootstrapped(metric, value, influence, shifted)

    def _bootstrapped(
        self, metric: Metric, value: float, influence: Floats, shifted: Callable[[float], float]
    ) -> Estimate:
        value = _within(metric, value)
        measure = Measure(value=value)
        measure.cause = intervals.why_no_interval(influence, value, self.study.blocks.dependent)
        if measure.cause is None:
            ends = []
            for change in intervals.studentised_reach(influence):
                end = shifted(change)
                # Far from the value, reweighting can leave the metric's domain.
                ends.append(_within(metric, end if np.isfinite(end) and (end - value) * change > 0 else value + change))
            measure.low, measure.high, measure.method = min(ends[0], value), max(ends[1], value), "bootstrap"
        return Estimate(measure, influence)

    def _of_counts(self, metric: Metric, classes: slice | None) -> Iterator[Estimate]:
        """Totals and proportions: one estimate, or one for each of the classes."""
        assert isinstance(metric.compute, Share | Total)
        function = metric.compute.function

        def apply(terms: dict[str, Array]) -> Array:
            return np.asarray(function(*(terms[name] for name in parameters(function))))[..., classes]

        if isinstance(metric.compute, Total):
            counts = apply(self.totals).tolist()
            yield from (Estimate(Measure(value=int(n) if n.is_integer() else n)) for n in counts)
            return
        successes, trials = apply(self.totals)
        block_successes, block_trials = apply(self.sums)
        share, rescale = np.minimum(successes / trials, 1), metric.compute.rescale
        influence = (block_successes - share * block_trials) / trials
        worth = self._effective_trials(share, trials, apply(self.summary.squares or self.totals))
        blocks = np.count_nonzero(block_trials, axis=0)
        if self.study.blocks.dependent:
            worth = self._allow_for_dependence(worth, share, influence, blocks)
        low, high = (rescale(end) for end in intervals.wilson(share, worth))
        values, influence = rescale(share), influence * (rescale(share + 1e-6) - rescale(share - 1e-6)) / 2e-6
        for each, value in enumerate(values.tolist()):
            if not trials[each]:
                yield _undefined(metric.degenerate)
            elif not self.scope.intervals:
                yield Estimate(Measure(value=value))
            elif self.study.blocks.dependent and blocks[each] < MIN_BLOCKS:
                yield Estimate(Measure(value=value, cause="too-few-blocks"))
            else:
                measure = Measure(value=value, low=float(low[each]), high=float(high[each]), method="wilson")
                yield Estimate(measure, influence[:, each])

    @staticmethod
    def _effective_trials(share: Floats, trials: Floats, squares: Array) -> Floats:
        """How many equal rows would give this proportion's variance. Without weights, the trials themselves."""
        of_successes, of_trials = squares
        variance = (of_successes * (1 - share) ** 2 + (of_trials - of_successes) * share**2) / trials**2
        return np.where((share > 0) & (share < 1), share * (1 - share) / variance, trials**2 / of_trials)

    @staticmethod
    def _allow_for_dependence(worth: Any, share: Any, influence: Floats, blocks: Any) -> Any:
        """Korn and Graubard's effective number of trials. With no variation to go by, each block counts once."""
        spread = intervals.standard_error(influence) * intervals.critical_value(np.maximum(blocks - 1, 1)) / intervals.Z
        return np.minimum(worth, np.where((share > 0) & (share < 1), share * (1 - share) / spread**2, blocks))

    def _quantile(self, metric: Metric, level: float) -> Estimate:
        errors, repeats = self.ranks.errors, self.study.whole_weights
        assert errors is not None
        measure = Measure(value=float(errors.quantile(level, repeats)), error_bound=errors.error_bound(level))
        if level == 1 or not self.scope.intervals:
            measure.cause = "extreme-value" if level == 1 else None
            return Estimate(measure)
        # Woodruff's method: an interval for the share of rows below the value, mapped through the quantiles.
        worth = self.weight**2 / float(self.summary.squares.get("weight", self.weight))
        below = self.ranks.influence.get(metric.key)
        share_influence = None
        if below is not None:
            share_influence = (below[self.occupied] - below.sum() * self.sums["weight"] / self.weight) / self.weight
        if self.study.blocks.dependent and share_influence is not None:
            if len(share_influence) < MIN_BLOCKS:
                measure.cause = "too-few-blocks"
                return Estimate(measure)
            worth = self._allow_for_dependence(worth, level, share_influence, len(share_influence))
        # The largest error must be above the true quantile at least 39 times in 40.
        if level**worth > 0.025:
            measure.cause = "too-few-rows"
            return Estimate(measure)
        reach = intervals.Z * np.sqrt(level * (1 - level) / worth)
        # The second-order term of Cornish and Fisher allows for the binomial's skew.
        skew = (1 - 2 * level) * (intervals.Z**2 - 1) / 6 / worth
        levels = ((level + skew + np.array([-reach, reach])) * worth - 0.5) / (worth - 1)
        low, high = errors.quantile(np.clip(levels, 0, 1), repeats).tolist()
        assert measure.value is not None
        measure.low, measure.high, measure.method = (
            min(low, measure.value),
            max(high, measure.value),
            "order-statistics",
        )
        return Estimate(measure, None if share_influence is None else -share_influence * (high - low) / (2 * reach))

    def _of_ranking(self, metric: Metric, compute: OfRanking, labels: list[int]) -> Estimate:
        rankings = [self.ranks.rankings[label] for label in labels if label in self.ranks.rankings]
        if not rankings:
            return _undefined(metric.degenerate)
        value = _within(metric, float(np.mean([getattr(ranking, compute.method) for ranking in rankings])))
        bounds = [bound for ranking in rankings if (bound := ranking.error_bound(compute.method)) is not None]
        if compute.no_interval or not self.scope.intervals:
            estimate = Estimate(Measure(value=value, cause=compute.no_interval))
        else:
            influence = np.mean([self.ranks.influence[compute.method, label] for label in labels], axis=0)[
                self.occupied
            ]
            if compute.method == "auc" and not self.study.blocks.dependent:
                variance = self.ranks.variance[labels[0] if len(labels) == 1 else "mean"]
                estimate = Estimate(_delong(value, variance, min(ranking.fewest for ranking in rankings)), influence)
            else:
                top = metric.bounds[1] or 1
                estimate = self._bootstrapped(
                    metric, value, influence, lambda change: top * intervals.logistic_shift(value / top, change / top)
                )
        estimate.measure.error_bound = float(np.mean(bounds)) if bounds else None
        return estimate


def _delong(auc: float, variance: float, fewest_rows: float) -> Measure:
    error = float(np.sqrt(variance))
    if fewest_rows < 2 or error < 1e-12 or auc in (0, 1):
        return Measure(value=auc, cause="too-few-rows" if fewest_rows < 2 else "no-variation")
    reach = intervals.Z * error
    if fewest_rows >= _SYMMETRIC_ROWS and min(auc, 1 - auc) >= _SYMMETRIC_ERRORS * error:
        return Measure(value=auc, low=auc - reach, high=auc + reach, method="delong")
    low, high = (intervals.logistic_shift(auc, change) for change in (-reach, reach))
    return Measure(value=auc, low=low, high=high, method="delong-logit")


def _within(metric: Metric, value: float) -> float:
    low, high = metric.bounds
    return float(np.clip(value, low, high)) if (low, high) != (None, None) else float(value)
