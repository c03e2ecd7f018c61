"""Paired comparisons of models on the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import Any

import numpy as np

from reporter.dataset import Array, Batch, Floats
from reporter.metrics.analyses import chart_data as plots
from reporter.metrics.analyses.residuals import standard_deviation
from reporter.metrics.analyses.worse_slices import find_worse_slices
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import scramble
from reporter.metrics.estimation.evaluator import Measurer
from reporter.metrics.estimation.request import scan
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Comparison, Evaluation, ModelResult
from reporter.record.measure import Difference, badness


def add_comparison(
    evaluation: Evaluation, measurer: Measurer, results: Sequence[Estimates], subject: int | None
) -> None:
    names = [model.name for model in measurer.dataset.models]
    pairs = _Pairs(measurer, results, _agreement(measurer))
    evaluation.models = {name: _describe(result) for name, result in zip(names, results, strict=True)}
    evaluation.differences = {name: {} for name in names[1:]}
    for metric in measurer.metrics:
        differences = [pairs.difference(model, 0, metric.key) for model in range(1, len(names))]
        _correct(differences, len(differences))
        for name, difference in zip(names[1:], differences, strict=True):
            evaluation.differences[name][metric.key] = difference

    best, *others = ranking = sorted(range(len(names)), key=lambda model: _badness(results[model], evaluation.primary))
    lead = {names[other]: pairs.lead(best, other, evaluation.primary) for other in others}
    # The best was chosen by looking at the data, so any pair could have been the one tested.
    _correct(list(lead.values()), comb(len(names), 2))
    checksums = pairs.agreement.checksums.tolist()
    first = [checksums.index(each) for each in checksums]
    worse, tried = find_worse_slices(measurer)
    evaluation.comparison = Comparison(
        reference=names[0],
        challenger=None if subject is None else names[subject],
        ranking=[names[model] for model in ranking],
        lead=lead,
        identical={names[model]: names[twin] for model, twin in enumerate(first) if twin != model},
        worse_slices=worse,
        slices_tried=tried,
        actual_sd=None if measurer.reading.labels else standard_deviation(results[0], "actual"),
    )


def _describe(result: Estimates) -> ModelResult:
    described = ModelResult(metrics=result.measures)
    if result.ranks.errors is not None:
        described.predicted_sd = standard_deviation(result, "predicted")
        described.error_quantiles = plots.error_quantiles(result.ranks.errors, result.study.whole_weights)
    elif len(result.study.reading.labels) == 2 and 1 in result.ranks.rankings:
        described.roc = plots.roc_curve(result.ranks.rankings[1])
        described.precision_recall = plots.precision_recall_curve(result.ranks.rankings[1])
    return described


def _badness(result: Estimates, key: str) -> float:
    value, direction = result.estimates[key].measure.value, CATALOGUE[key].direction
    if value is None:
        return np.inf
    return badness(value, direction)


def _correct(differences: Sequence[Difference], tests: int) -> None:
    """Holm's step-down correction. Tests beyond those given count as not rejected."""
    highest = 0.0
    tested = sorted((each for each in differences if each.p_value is not None), key=lambda each: each.p_value or 0)
    for rank, difference in enumerate(tested):
        highest = difference.p_adjusted = max(highest, min((tests - rank) * (difference.p_value or 0), 1))


@dataclass
class _Agreement:
    # A checksum of each model's predictions.
    checksums: Array
    # Rows that both of two classifiers get wrong.
    both_wrong: Array | None


def _agreement(measurer: Measurer) -> _Agreement:
    counts_mistakes = bool(measurer.reading.labels)

    def summarise(batch: Batch) -> _Agreement:
        salt, checksums = scramble(batch.row), []
        for each in batch.predictions:
            parts = [each.predicted, each.score, *(() if each.proba is None else each.proba), *each.quantiles.values()]
            bits = salt
            for values in (part for part in parts if part is not None):
                bits = scramble(bits ^ (values.astype(float) + 0.0).view(np.uint64))
            checksums.append(bits.sum())
        wrong = [each.predicted != batch.actual for each in batch.predictions] if counts_mistakes else []
        both = np.array([[np.count_nonzero(one & other) for other in wrong] for one in wrong]) if wrong else None
        return _Agreement(np.array(checksums), both)

    agreement: _Agreement = scan(measurer.dataset, summarise)
    return agreement


@dataclass
class _Pairs:
    measurer: Measurer
    results: Sequence[Estimates]
    agreement: _Agreement

    def difference(self, model: int, reference: int, key: str) -> Difference:
        one, other = (self.results[each].estimates[key] for each in (model, reference))
        if one.measure.value is None or other.measure.value is None:
            missing = one.measure if one.measure.value is None else other.measure
            return Difference(value=None, cause=missing.cause, rows=missing.rows)
        value, blocks = one.measure.value - other.measure.value, self.measurer.study.blocks
        bounds = [each.measure.error_bound for each in (one, other) if each.measure.error_bound is not None]
        difference = Difference(value=value, error_bound=sum(bounds) if bounds else None)
        if one.influence is None or other.influence is None:
            difference.cause = one.measure.cause or other.measure.cause
            return difference
        influence = one.influence - other.influence
        error = float(intervals.standard_error(influence))
        larger = max(one.measure.value, other.measure.value, key=abs)
        if all(self.results[each].scope.wandering for each in (model, reference)):
            difference.cause = "too-few-blocks"
        elif cause := intervals.why_no_interval(influence, larger, blocks.dependent):
            difference.cause = cause
        elif key == "roc_auc" and not blocks.dependent:
            error = self._delong_error(model, reference) or error
            self._set(difference, intervals.Z * error, 2 * float(intervals.upper_tail(abs(value) / error)), "delong")
        else:
            self._studentised(difference, influence, error)
        if (
            CATALOGUE[key].compute is CATALOGUE["accuracy"].compute
            and not blocks.dependent
            and "weight" not in self.measurer.reading.columns
        ):
            difference.p_value, difference.test = self._mcnemar(model, reference), "mcnemar"
        return difference

    def lead(self, best: int, other: int, key: str) -> Difference:
        """A bias of +1 differs from one of −1 without being better, so opposite biases are tested by their size."""
        difference = self.difference(best, other, key)
        one, two = (self.results[each].estimates[key] for each in (best, other))
        values = one.measure.value or 0, two.measure.value or 0
        if (
            CATALOGUE[key].direction != "zero"
            or values[0] * values[1] >= 0
            or one.influence is None
            or two.influence is None
        ):
            return difference
        sizes, influence = Difference(value=sum(values)), one.influence + two.influence
        if difference.test and (error := float(intervals.standard_error(influence))) > 0:
            self._studentised(sizes, influence, error)
        difference.p_value, difference.test = sizes.p_value, sizes.test
        return difference

    @staticmethod
    def _set(difference: Difference, reach: float, p_value: float, test: Any) -> None:
        assert difference.value is not None
        difference.low, difference.high = difference.value - reach, difference.value + reach
        difference.method = "delong" if test == "delong" else "bootstrap"
        difference.p_value, difference.test = p_value, test

    def _delong_error(self, model: int, reference: int) -> float:
        first, second = (self.results[each].ranks.variance for each in sorted((model, reference)))
        return float(np.sqrt(max(first["mean"] + second["mean"] - 2 * second["with", min(model, reference)], 0)))

    def _studentised(self, difference: Difference, influence: Floats, error: float) -> None:
        """A paired t test on the blocks, widened where the bootstrap finds heavier tails than Student's.

        On stretches of time it is the Diebold-Mariano test with Harvey, Leybourne and Newbold's correction.
        """
        from scipy.special import stdtr, stdtrit

        freedom = len(influence) - 1
        critical = float(stdtrit(freedom, 0.975))
        resampled = np.sort(np.abs(intervals.resampled_t(influence)))[round(0.95 * intervals.RESAMPLES)]
        error *= max(resampled / critical, 1)
        p_value = 2 * float(stdtr(freedom, -abs(difference.value or 0) / error))
        over_time = self.measurer.study.blocks.resampled == "time"
        self._set(difference, float(critical * error), p_value, "diebold-mariano" if over_time else "bootstrap")

    def _mcnemar(self, model: int, reference: int) -> float:
        """The exact test, on the rows that only one of the two gets wrong."""
        from scipy.special import bdtr

        both = self.agreement.both_wrong
        assert both is not None
        only = [int(both[each, each] - both[model, reference]) for each in (model, reference)]
        return min(2 * float(bdtr(min(only), sum(only), 0.5)), 1) if sum(only) else 1.0
