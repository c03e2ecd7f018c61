"""What could be predicted for the same rows with no model."""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from reporter.dataset import Batch, ModelOutputs, Prediction
from reporter.metrics.catalogue.metric import ErrorQuantile
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest, Selection, Where
from reporter.metrics.estimation.result import Estimates
from reporter.record.evaluation import Baseline
from reporter.record.measure import Cause


def most_common_class(evaluator: Evaluator) -> tuple[Baseline, MetricRequest]:
    """The baseline, as yet without metrics, and the request that measures them."""
    reading, weights = evaluator.reading, evaluator.first_pass.class_weights
    assert weights is not None
    common = int(weights.argmax())
    # A constant score is what a model that knows nothing would rank by.
    ranks = reading.positive is not None and any(model.scores for model in evaluator.dataset.models)

    def predict(batch: Batch) -> Prediction:
        return Prediction(np.full(len(batch.row), common), np.zeros(len(batch.row)) if ranks else None)

    described = Baseline(kind="most-common", label=reading.labels[common], metrics={})
    return described, _request(evaluator, predict, ModelOutputs("", scores=ranks))


def benchmark_or_mean(evaluator: Evaluator) -> tuple[Baseline, MetricRequest]:
    """The baseline, as yet without metrics, and the request that measures them."""
    first_pass = evaluator.first_pass
    if first_pass.benchmark_weight:
        described = Baseline(kind="naive" if evaluator.reading.benchmark == "naive" else "benchmark", metrics={})
        complete = first_pass.benchmark_weight == first_pass.moments[0].actual.weight
        selection = None if complete else Where(lambda batch: np.isfinite(batch.benchmark))  # type: ignore[arg-type]
        return described, _request(evaluator, lambda batch: Prediction(batch.benchmark), ModelOutputs(""), selection)
    centre = first_pass.moments[0].centre
    request = _request(evaluator, lambda batch: Prediction(np.full(len(batch.row), centre.actual)), ModelOutputs(""))
    request.centre = centre._replace(predicted=centre.actual, error=0)
    return Baseline(kind="mean", metrics={}), request


def fill_baseline(baseline: Baseline, estimates: Estimates) -> None:
    baseline.metrics = {key: replace(each, error_bound=None) for key, each in estimates.measures.items()}
    if baseline.kind == "mean":
        # By definition; computing them leaves rounding noise.
        for key in baseline.metrics.keys() & {"me", "r2", "vaf"}:
            baseline.metrics[key].value = baseline.metrics[key].value and 0.0


def _request(
    evaluator: Evaluator, predict: Callable[[Batch], Prediction], kind: ModelOutputs, selection: Selection | None = None
) -> MetricRequest:
    # Metrics against the benchmark would compare it with itself.
    absent = frozenset[Cause]([*evaluator.absent(kind), "no-benchmark"])
    metrics = [
        metric
        for metric in evaluator.metrics
        if (metric in evaluator.slice_metrics or metric.key == "average_precision")
        and absent.isdisjoint(metric.needs)
        and (evaluator.exact or not isinstance(metric.compute, ErrorQuantile))
    ]
    one_bin = {1: np.zeros(1)}
    return MetricRequest(predict, metrics, absent, 1, selection, intervals=False, edges=one_bin)
