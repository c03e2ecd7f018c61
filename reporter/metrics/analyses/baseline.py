"""What could be predicted for the same rows with no model."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from reporter.dataset import Array, Batch, Floats, ModelOutputs, Prediction, SimpleForecast
from reporter.metrics.analyses.cheapest import cheapest_constant
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.catalogue.metric import BestConstant, ErrorQuantile, Metric, OfRanking
from reporter.metrics.core.distribution import Distribution
from reporter.metrics.core.terms import Centre
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest, Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.data_summary import HorizonReading
from reporter.record.evaluation import Baseline
from reporter.record.measure import Cause
from reporter.record.skill import BaselineKind


class Alternative(Struct, frozen=True, eq=False):
    """A way of predicting with no model."""

    kind: BaselineKind
    predict: Callable[[Batch], Prediction]
    outputs: ModelOutputs = ModelOutputs("")
    constant: float | str | None = None
    assumes: HorizonReading | None = None
    # The rows that it predicts, where those are not all.
    rows: Where | None = None


class Alternatives(NamedTuple):
    # Beside the model in every table.
    shown: Alternative
    # Those that it must beat on the metric.
    opponents: list[Alternative]


def for_regression(evaluator: Evaluator, metric: Metric) -> Alternatives:
    aims = [metric.best_constant] if metric.best_constant else [BestConstant.MEAN, BestConstant.MEDIAN]
    opponents = [*_benchmark(evaluator), *(_best_constant(evaluator, aim) for aim in aims)]
    if "no-quantiles" in metric.needs:
        return Alternatives(opponents[0], [_fixed_quantiles(evaluator)])
    return Alternatives(opponents[0], opponents)


def for_forecast(evaluator: Evaluator, metric: Metric) -> Alternatives:
    """No forecaster knows the mean of the period ahead, so only what the past gives is a fair opponent."""
    first_pass, benchmarks = evaluator.first_pass, list(_benchmark(evaluator))
    found = [each for each in benchmarks if each.kind == "benchmark"]
    for key, rows in first_pass.forecastable.items():
        # One that few rows have could win by luck alone.
        if rows and 2 * rows >= max(first_pass.forecastable.values()):
            found.append(_of_column(key.kind, _simple(key), rows == evaluator.reading.rows, key.assumes))
    if 2 * first_pass.zero_actuals >= evaluator.reading.rows:
        found.append(_constant("constant", 0))
    return Alternatives(benchmarks[0] if benchmarks else _best_constant(evaluator, BestConstant.MEAN), found)


def for_classes(evaluator: Evaluator, metric: Metric) -> Alternatives:
    reading, weights = evaluator.reading, evaluator.first_pass.class_weights
    assert weights is not None
    shares, common = weights / weights.sum(), int(weights.argmax())
    stated = all(model.probabilities for model in evaluator.dataset.models)
    # A constant score is what a model that knows nothing would rank by.
    ranks = any(model.scores for model in evaluator.dataset.models)

    def always(label: int, kind: BaselineKind) -> Alternative:
        def predict(batch: Batch) -> Prediction:
            decisions = np.full(len(batch.row), label)
            if len(shares) == 2:
                return Prediction(decisions, np.full(len(decisions), shares[1]))
            return Prediction(decisions, proba=np.broadcast_to(shares[:, None], (len(shares), len(decisions))))

        outputs = ModelOutputs("", scores=ranks, probabilities=stated)
        return Alternative(kind, predict, outputs, None if kind == "base-rate" else reading.labels[label])

    shown = always(common, "most-common")
    # Every constant ranks alike, and flagging all rows or none is perfect on a rate such as recall. Guessing remains.
    if isinstance(metric.compute, OfRanking) or (metric.per_class and metric.key != "f1"):
        return Alternatives(shown, [])
    if "no-threshold" not in metric.needs:
        return Alternatives(shown, [always(common, "base-rate")])
    if metric is COST and (capacity := evaluator.options.capacity or 1) < 1:
        # Not every row can be flagged. The most that can be done with no model is to fill the capacity at random.
        at_random = Alternative("guessing", lambda batch: Prediction(np.full(len(batch.row), capacity)))
        return Alternatives(shown, [always(0, "one-class" if common else "most-common"), at_random])
    return Alternatives(shown, [shown, *([always(1 - common, "one-class")] if len(shares) == 2 else [])])


def _constant(kind: BaselineKind, value: float) -> Alternative:
    return Alternative(kind, lambda batch: Prediction(np.full(len(batch.row), float(value))), constant=value)


def _best_constant(evaluator: Evaluator, aim: BestConstant) -> Alternative:
    """The mean is exact. The others come from the sample, and the error is flat around them."""
    first_pass = evaluator.first_pass
    if aim is BestConstant.MEAN:
        return _constant("mean", first_pass.moments[0].actual.mean)
    if aim is BestConstant.CHEAPEST:
        return _constant("constant", cheapest_constant(evaluator))
    actual = first_pass.actual.values
    weights = np.ones(len(actual)) if first_pass.weight is None else first_pass.weight.values
    if aim is BestConstant.LOG_MEAN:
        return _constant("constant", float(np.expm1(np.average(np.log1p(np.maximum(actual, 0)), weights=weights))))
    if aim is BestConstant.RELATIVE_MEDIAN:
        weights = weights / np.where(actual == 0, 1, np.abs(actual))
    median = float(Distribution.sort(actual, weights).quantile(0.5, repeats=False))
    return _constant("median" if aim is BestConstant.MEDIAN else "constant", median)


def _fixed_quantiles(evaluator: Evaluator) -> Alternative:
    """The actuals' own quantiles, at the model's levels."""
    first_pass, levels = evaluator.first_pass, evaluator.dataset.models[-1].quantiles
    actual = first_pass.actual.values
    ordered = Distribution.sort(actual, np.ones(len(actual)) if first_pass.weight is None else first_pass.weight.values)
    values = {level: float(ordered.quantile(level, repeats=False)) for level in (0.5, *levels)}

    def predict(batch: Batch) -> Prediction:
        columns = {level: np.full(len(batch.row), value) for level, value in values.items()}
        return Prediction(columns[0.5], quantiles={level: columns[level] for level in levels})

    return Alternative("quantiles", predict, ModelOutputs("", quantiles=levels))


def _simple(key: SimpleForecast) -> Callable[[Batch], Floats]:
    return lambda batch: batch.simple_forecasts[key]


def _benchmark_of(batch: Batch) -> Floats:
    assert batch.benchmark is not None
    return batch.benchmark


def _benchmark(evaluator: Evaluator) -> Iterator[Alternative]:
    first_pass = evaluator.first_pass
    if first_pass.benchmark_weight:
        kind: BaselineKind = "naive" if evaluator.reading.benchmark == "naive" else "benchmark"
        yield _of_column(kind, _benchmark_of, first_pass.benchmark_weight == first_pass.moments[0].actual.weight)


def _of_column(
    kind: BaselineKind, column: Callable[[Batch], Floats], complete: bool, assumes: HorizonReading | None = None
) -> Alternative:
    def known(batch: Batch) -> Array:
        return np.isfinite(column(batch))

    return Alternative(
        kind, lambda batch: Prediction(column(batch)), assumes=assumes, rows=None if complete else Where(known)
    )


def baseline_request(evaluator: Evaluator, baseline: Alternative) -> MetricRequest:
    """Measures the baseline that the tables show beside the model."""
    # Metrics against the benchmark would compare it with itself.
    absent = frozenset[Cause]([*evaluator.absent(baseline.outputs), "no-benchmark"])
    metrics = [
        metric
        for metric in evaluator.metrics
        if (metric in evaluator.slice_metrics or metric.key == "average_precision")
        and absent.isdisjoint(metric.needs)
        and (evaluator.exact or not isinstance(metric.compute, ErrorQuantile))
    ]
    one_bin = dict.fromkeys(range(len(evaluator.reading.labels)), np.zeros(1))
    request = MetricRequest(baseline.predict, metrics, absent, 1, baseline.rows, intervals=False, edges=one_bin)
    if evaluator.first_pass.moments and baseline.rows is None:
        # A forecast's mean is near enough to the actuals' to centre on, which saves a pass.
        actual = evaluator.first_pass.moments[0].centre.actual
        predicted = baseline.constant if isinstance(baseline.constant, int | float) else actual
        request.centre = Centre(actual, predicted, predicted - actual)
    return request


def describe_baseline(baseline: Alternative, estimates: Estimates) -> Baseline:
    metrics = {key: replace(each, error_bound=None) for key, each in estimates.measures.items()}
    if baseline.kind == "mean":
        # By definition; computing them leaves rounding noise.
        for key in metrics.keys() & {"me", "r2", "vaf"}:
            metrics[key].value = metrics[key].value and 0.0
    label = baseline.constant if isinstance(baseline.constant, str) else None
    return Baseline(kind=baseline.kind, label=label, metrics=metrics)
