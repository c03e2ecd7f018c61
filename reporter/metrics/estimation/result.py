"""Every metric of a request, or the reason why it is undefined there."""

import numpy as np

from reporter.metrics.catalogue.metric import ErrorQuantile, Metric, OfMeans, OfRanking, Share, Total
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.terms import lazy
from reporter.metrics.estimation.estimate import BlockStats, Estimate, undefined
from reporter.metrics.estimation.means import from_means
from reporter.metrics.estimation.proportions import from_counts
from reporter.metrics.estimation.ranks import from_quantile, from_rankings
from reporter.record.measure import Cause, Measure, Measures


class Estimates(BlockStats):
    @lazy
    def estimates(self) -> dict[str, Estimate]:
        return {metric.key: self._blocked(metric) or self._overall(metric) for metric in self.request.metrics}

    @property
    def measures(self) -> Measures:
        return {key: estimate.measure for key, estimate in self.estimates.items()}

    def by_class(self, metric: Metric) -> list[Measure]:
        """For each class against the rest."""
        if isinstance(metric.compute, OfRanking):
            labels = range(len(self.context.reading.labels))
            return [from_rankings(self, metric, metric.compute, [label]).measure for label in labels]
        assert isinstance(metric.compute, Share | Total)
        return [estimate.measure for estimate in from_counts(self, metric, metric.compute, slice(None))]

    def _overall(self, metric: Metric) -> Estimate:
        match metric.compute:
            case OfMeans() as compute:
                return from_means(self, metric, compute)
            case ErrorQuantile(level):
                return from_quantile(self, metric, level)
            case OfRanking() as compute:
                return from_rankings(self, metric, compute, list(self.ranks.rankings))
            case compute:
                positive_class = slice(1, 2)
                return from_counts(self, metric, compute, positive_class if metric.per_class else None)[0]

    def _blocked(self, metric: Metric) -> Estimate | None:
        for cause in metric.needs:
            if cause in self.request.absent or self._lacks(cause):
                return undefined(cause)
        for cause, flag in metric.guards.items():
            if rows := self.summary.flagged[flag]:
                return undefined(cause, rows)
        finite = all(np.isfinite(self.totals[term]).all() for term in metric.terms)
        return None if finite else undefined("not-finite")

    def _lacks(self, cause: Cause) -> bool:
        """Whether these very rows lack something that the table has."""
        if cause == "too-few-rows-for-features":
            return bool(self.size <= (self.context.features or 0) + 1)
        term = {"constant-actual": NumericRows.squared_actual_offset, "no-benchmark": NumericRows.has_benchmark}.get(
            cause
        )
        return term is not None and term in self.totals and bool(self.totals[term] == 0)
