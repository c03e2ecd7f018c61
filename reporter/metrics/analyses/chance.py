"""What a classifier's metrics come to when its decisions or scores have nothing to do with the rows."""

from collections.abc import Iterator

import numpy as np

from reporter.dataset import Floats
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.metric import Metric, OfMeans, OfRanking, Share
from reporter.metrics.core import intervals
from reporter.metrics.core.ranking import RankStatistic
from reporter.metrics.estimation.result import Estimates


def by_chance(metric: Metric, result: Estimates) -> Iterator[float]:
    """The metric's value under each fair way of guessing; none for a metric that is not of ranks or decisions."""
    if isinstance(metric.compute, OfRanking):
        rankings = result.ranks.rankings.values()
        shares = [each.positives.total / (each.positives.total + each.negatives.total) for each in rankings]
        known = {RankStatistic.AUC: 0.5, RankStatistic.LIFT: 1.0}
        yield metric.compute.rescaled(known.get(metric.compute.statistic, float(np.mean(shares))))
    elif ClassRows.tp in result.totals and set(metric.terms) <= {
        ClassRows.tp,
        ClassRows.fp,
        ClassRows.fn,
        ClassRows.tn,
    }:
        actual, predicted = _shares(result)
        # Recall or precision alone is raised by flagging more or fewer rows, so the guess flags as many as the model.
        for guessed in (predicted,) if metric.per_class else (predicted, actual):
            if np.isfinite(value := _guessing(metric, actual, guessed)):
                yield value


def _shares(result: Estimates) -> tuple[Floats, Floats]:
    """Of each class among the actuals, and among the decisions."""
    hits = result.mean(ClassRows.tp)
    return hits + result.mean(ClassRows.fn), hits + result.mean(ClassRows.fp)


def _guessing(metric: Metric, actual: Floats, guessed: Floats) -> float:
    outcomes = {
        ClassRows.tp: actual * guessed,
        ClassRows.fp: (1 - actual) * guessed,
        ClassRows.fn: actual * (1 - guessed),
        ClassRows.tn: (1 - actual) * (1 - guessed),
    }
    assert isinstance(metric.compute, OfMeans | Share)
    value = metric.compute.function(*(outcomes[term] for term in metric.compute.terms))
    if isinstance(metric.compute, Share):
        value = metric.compute.rescale(value[0] / value[1])
    return round(float(np.asarray(value)[1] if metric.per_class else np.asarray(value)), 12) + 0.0


def p_value_of_chance(metric: Metric, result: Estimates) -> float:
    """Two-sided, for independent rows. It needs no interval, so it serves a perfect model and many small classes."""
    if isinstance(metric.compute, OfRanking):
        # Mann and Whitney's test, with the classes' AUCs taken to vary together as far as two classes' do.
        rankings = list(result.ranks.rankings.values())
        variances = [(1 / each.positives.rows + 1 / each.negatives.rows) / 12 for each in rankings]
        error = np.sqrt(np.mean(variances) / max(len(rankings) - 1, 1))
        return 2 * float(intervals.upper_tail(abs(np.mean([each.auc for each in rankings]) - 0.5) / (error or 1e-9)))
    from scipy.special import bdtr, bdtrc

    rows, chance = result.summary.rows, min(float(np.dot(*_shares(result))), 1)
    hits = round(float(result.mean(ClassRows.tp).sum()) * rows)
    return min(2 * float(min(bdtr(hits, rows, chance), bdtrc(hits - 1, rows, chance))), 1)
