"""Looks for groups of rows on which a model does worse than the reference model."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from reporter.dataset import Array, Batch
from reporter.metrics.analyses.group_sums import MIN_ROWS, Means, Sides, Terms, rounded, searchable, sum_by_groups
from reporter.metrics.analyses.weak_groups import SHOWN
from reporter.metrics.analyses.yardstick import Yardstick
from reporter.metrics.catalogue.classification_terms import scored_classes
from reporter.metrics.catalogue.metric import OfRanking
from reporter.metrics.estimation.differences import paired_difference
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import InGroup
from reporter.record.evaluation import WorseSlice

SIGNIFICANCE = 0.05
# Measuring a metric in a group takes time, so a loss that follows it picks this many groups to measure.
_MEASURED = 24
_QUANTILES = 64


def find_worse_slices(evaluator: Evaluator, yardsticks: Sequence[Yardstick]) -> tuple[list[WorseSlice], int]:
    """The clearest, and the number of groups tried."""
    models, groupings = evaluator.dataset.models, searchable(evaluator)
    if not groupings or not yardsticks:
        return [], 0
    suspects, tried, screen = [], 0, _Screen(evaluator, yardsticks[0])
    tables = sum_by_groups(evaluator, [(grouping,) for grouping in groupings], screen.terms)
    for grouping, sums in zip(groupings, tables, strict=True):
        eligible = np.flatnonzero(sums["rows"] >= (1 if grouping.kind == "declared" else MIN_ROWS)).tolist()
        tried += len(eligible)
        sides = Sides(evaluator.context.blocks, sums, sums)
        for model in range(1, len(models)):
            statistic = sides.test(screen.excess(model)).statistic[:, 0]
            suspects += [(rounded(statistic[group]), model, grouping, group) for group in eligible]
    suspects = sorted(suspects, key=lambda each: -each[0])[:_MEASURED]

    # A metric's stand-in for want of a test must ask the same of the model: to rank, or to decide.
    yardsticks = [each for each in yardsticks if isinstance(each.metric.compute, OfRanking) == screen.ranks]
    keys = [each.metric.key for each in yardsticks]
    pairs = [
        [evaluator.parts(each, [InGroup({grouping.column: group})], keys)[0] for each in (model, 0)]
        for _, model, grouping, group in suspects
    ]
    requests = [request for pair in pairs for request in pair]
    results, found = evaluator.measure(requests), []
    for (_, model, grouping, group), pair in zip(suspects, pairs, strict=True):
        ours, theirs = (results[request] for request in pair)
        tests = (
            (each, paired_difference(ours, theirs, each.metric.key)) for each in yardsticks if each.metric.key in keys
        )
        yardstick, difference = next((each for each in tests if each[1].p_value is not None), (None, None))
        if not yardstick or not difference or difference.p_value is None:
            continue
        value, reference = (each.measures[yardstick.metric.key].value or 0 for each in (ours, theirs))
        p_value = difference.p_value / 2 * tried * (len(models) - 1)
        if p_value < SIGNIFICANCE and yardstick.error(value) > yardstick.error(reference):
            worse = WorseSlice(
                model=models[model].name,
                column=grouping.column,
                value=grouping.labels[group],
                rows=ours.summary.rows,
                metric=yardstick.metric.key,
                reference_value=reference,
                model_value=value,
                p_value=p_value,
            )
            found.append(worse)
    return sorted(found, key=lambda each: rounded(each.p_value))[:SHOWN], tried


class _Screen:
    """A loss for each row that rises and falls with the yardstick. It holds no dataset, as it may travel."""

    def __init__(self, evaluator: Evaluator, yardstick: Yardstick) -> None:
        self.context, self.yardstick, reading = evaluator.context, yardstick, evaluator.reading
        self.ranks = isinstance(yardstick.metric.compute, OfRanking)
        self.levels = np.linspace(0, 1, _QUANTILES)
        # For two classes: each model's quantiles of the score, which put all scores on one scale.
        self.quantiles = [
            np.quantile(evaluator.first_pass.scores[model, scored_classes(reading)[-1]].values, self.levels)
            for model in range(len(evaluator.dataset.models))
            if self.ranks and len(reading.labels) == 2
        ]
        self.class_weights = evaluator.first_pass.class_weights

    def terms(self, batch: Batch) -> Terms:
        views = [self.context.view(batch, prediction) for prediction in batch.predictions]
        reference, *losses = (self._loss(model, rows) for model, rows in enumerate(views))
        terms = {f"excess_{model}": loss - reference for model, loss in enumerate(losses, 1)}
        if self.quantiles:
            terms |= {f"positive_{name}": each * batch.actual for name, each in terms.items()}
            terms["positive"] = batch.actual
        return terms

    def excess(self, model: int) -> Callable[[Means, Means], Array]:
        name = f"excess_{model}"
        if self.quantiles:
            # How much further the positives fall in rank than the group does as a whole.
            return lambda these, _: getattr(these, f"positive_{name}") - these.positive * getattr(these, name)
        return lambda these, _: getattr(these, name)

    def _loss(self, model: int, rows: Any) -> Array:
        metric = self.yardstick.metric
        if self.class_weights is None:
            return self.yardstick.loss(rows)
        if self.quantiles:
            return -np.interp(rows.score_of(1), self.quantiles[model], self.levels)
        if "no-threshold" not in metric.needs:
            return rows.squared_probability_error
        wrong = rows.loss.astype(float)
        if metric.key in ("recall", "fnr", "specificity", "fpr"):
            return wrong * (rows.actual == (metric.key in ("recall", "fnr")))
        return wrong / self.class_weights[rows.actual] if "balanced" in metric.key or "macro" in metric.key else wrong
