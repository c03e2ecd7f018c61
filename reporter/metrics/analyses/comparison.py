"""Paired comparisons of models on the same rows."""

from collections.abc import Sequence
from math import comb

import numpy as np
from msgspec import Struct

from reporter.dataset import Array, Batch, Dataset
from reporter.metrics.analyses import chart_data
from reporter.metrics.analyses.constants import find_constant_models
from reporter.metrics.analyses.other_seasons import may_overtake
from reporter.metrics.analyses.residuals import standard_deviation
from reporter.metrics.analyses.worse_slices import find_worse_slices
from reporter.metrics.analyses.yardstick import yardsticks
from reporter.metrics.catalogue.metric import Metric, OfRanking
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.catalogue.regression import ACTUAL_SPREAD, PREDICTED_SPREAD
from reporter.metrics.core import intervals
from reporter.metrics.core.blocks import scramble
from reporter.metrics.estimation.differences import add_paired_test, keep_in_range, paired_difference
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.gap import Gap
from reporter.metrics.estimation.request import scan
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Comparison, Evaluation, ModelResult
from reporter.record.measure import Difference, badness


def add_comparison(
    evaluation: Evaluation, evaluator: Evaluator, results: Sequence[Estimates], subject: int | None
) -> None:
    names = [model.name for model in evaluator.dataset.models]
    pairs = _Pairs(evaluator, results, _agreement(evaluator))
    evaluation.models = {name: _describe(result) for name, result in zip(names, results, strict=True)}
    if subject is None:
        evaluation.diagnostics.constant = find_constant_models(evaluator, range(len(names)))
    evaluation.differences = {name: {} for name in names[1:]}
    for metric in evaluator.metrics:
        differences = [pairs.difference(model, 0, metric.key) for model in range(1, len(names))]
        correct(differences, len(differences))
        for name, difference in zip(names[1:], differences, strict=True):
            evaluation.differences[name][metric.key] = difference

    best, *others = ranking = sorted(range(len(names)), key=lambda model: _badness(results[model], evaluation.primary))
    lead = {names[other]: pairs.lead(best, other, evaluation.primary) for other in others}
    # The best was chosen by looking at the data, so any pair could have been the one tested.
    correct(list(lead.values()), comb(len(names), 2))
    worse, tried = find_worse_slices(evaluator, yardsticks(evaluator, evaluation, *(each.measures for each in results)))
    evaluation.comparison = Comparison(
        reference=names[0],
        challenger=None if subject is None else names[subject],
        ranking=[names[model] for model in ranking],
        lead=lead,
        may_overtake=[names[model] for model in may_overtake(evaluator, results, best, evaluation.primary)],
        identical=_twins(names, pairs.agreement.checksums),
        worse_slices=worse,
        slices_tried=tried,
        actual_sd=None if evaluator.context.classifies else standard_deviation(results[0], ACTUAL_SPREAD),
    )


def _describe(result: Estimates) -> ModelResult:
    described = ModelResult(metrics=result.measures)
    if not result.context.classifies:
        assert result.ranks.errors is not None
        described.predicted_sd = standard_deviation(result, PREDICTED_SPREAD)
        described.error_quantiles = chart_data.error_quantiles(result.ranks.errors, result.context.whole_weights)
    elif result.context.reading.task == "binary" and 1 in result.ranks.rankings:
        described.roc = chart_data.roc_curve(result.ranks.rankings[1])
        described.precision_recall = chart_data.precision_recall_curve(result.ranks.rankings[1])
    return described


def _badness(result: Estimates, key: str) -> float:
    value, direction = result.estimates[key].measure.value, CATALOGUE[key].direction
    if value is None:
        return np.inf
    return badness(value, direction)


def correct(differences: Sequence[Difference], tests: int) -> None:
    """Holm's step-down correction. Tests beyond those given count as not rejected."""
    highest = 0.0
    tested = sorted((each for each in differences if each.p_value is not None), key=lambda each: each.p_value or 0)
    for rank, difference in enumerate(tested):
        highest = difference.p_adjusted = max(highest, min((tests - rank) * (difference.p_value or 0), 1))


class _Agreement(Struct):
    # A checksum of each model's predictions.
    checksums: Array
    # Rows that both of two classifiers get wrong.
    both_wrong: Array | None


def _checksums(batch: Batch) -> Array:
    """One for each model."""
    salt, checksums = scramble(batch.row), []
    for each in batch.predictions:
        parts, bits = [each.predicted, each.score, each.proba, *each.quantiles.values()], salt
        for values in (values for part in parts if part is not None for values in np.atleast_2d(part)):
            bits = scramble(bits ^ (values.astype(float) + 0.0).view(np.uint64))
        checksums.append(bits.sum())
    return np.array(checksums)


def _twins(names: Sequence[str], checksums: Array) -> dict[str, str]:
    first = map(checksums.tolist().index, checksums.tolist())
    return {names[model]: names[twin] for model, twin in enumerate(first) if twin != model}


def identical_models(dataset: Dataset) -> dict[str, str]:
    """Models whose predictions equal an earlier model's, to that model."""
    return _twins([model.name for model in dataset.models], scan(dataset, _checksums))


def _suits_mcnemar(evaluator: Evaluator) -> bool:
    context = evaluator.context
    return context.classifies and not context.blocks.dependent and "weight" not in context.reading.columns


def _agreement(evaluator: Evaluator) -> _Agreement:
    counts_mistakes = _suits_mcnemar(evaluator)

    def summarise(batch: Batch) -> _Agreement:
        wrong = [each.predicted != batch.actual for each in batch.predictions] if counts_mistakes else []
        both = np.array([[np.count_nonzero(one & other) for other in wrong] for one in wrong]) if wrong else None
        return _Agreement(_checksums(batch), both)

    agreement: _Agreement = scan(evaluator.dataset, summarise)
    return agreement


class _Pairs(Struct):
    evaluator: Evaluator
    results: Sequence[Estimates]
    agreement: _Agreement

    def difference(self, model: int, reference: int, key: str) -> Difference:
        """By the metric's own test where it has one."""
        difference = paired_difference(self.results[model], self.results[reference], key)
        if key in ("roc_auc", "gini") and difference.test and not self.evaluator.context.blocks.dependent:
            self._delong(difference, model, reference, CATALOGUE[key])
        mcnemar = CATALOGUE[key].compute is CATALOGUE["accuracy"].compute and _suits_mcnemar(self.evaluator)
        if mcnemar and difference.value is not None:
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
        if difference.test and intervals.standard_error(influence) > 0:
            add_paired_test(sizes, influence, self.results[best], CATALOGUE[key], Gap())
        difference.p_value, difference.test = sizes.p_value, sizes.test
        return difference

    def _delong(self, difference: Difference, model: int, reference: int, metric: Metric) -> None:
        assert isinstance(metric.compute, OfRanking)
        first, second = (self.results[each].ranks.variance for each in sorted((model, reference)))
        error = float(np.sqrt(max(first["mean"] + second["mean"] - 2 * second["with", min(model, reference)], 0)))
        error *= metric.compute.factor
        if error and (value := difference.value) is not None:
            difference.low, difference.high = value - intervals.Z * error, value + intervals.Z * error
            difference.p_value = 2 * float(intervals.upper_tail(abs(value) / error))
            difference.method = difference.test = "delong"
            keep_in_range(difference, metric)

    def _mcnemar(self, model: int, reference: int) -> float:
        """The exact test, on the rows that only one of the two gets wrong."""
        from scipy.special import bdtr

        both = self.agreement.both_wrong
        assert both is not None
        only = [int(both[each, each] - both[model, reference]) for each in (model, reference)]
        return min(2 * float(bdtr(min(only), sum(only), 0.5)), 1) if sum(only) else 1.0
