"""What could be predicted for the same rows with no model."""

from collections.abc import Callable

import numpy as np

from reporter.dataset import Batch, ModelOutputs, Prediction
from reporter.metrics.catalogue.metric import ErrorQuantile
from reporter.metrics.estimation.evaluator import Measurer
from reporter.metrics.estimation.request import MetricRequest, Selection, Where
from reporter.record.evaluation import Baseline
from reporter.record.measure import Cause


def baseline(measurer: Measurer) -> tuple[Baseline, MetricRequest]:
    """The baseline, as yet without metrics, and the scope that measures them."""
    reading, survey = measurer.reading, measurer.survey
    if survey.class_weights is not None:
        common = int(survey.class_weights.argmax())
        # A constant score is what a model that knows nothing would rank by.
        ranks = reading.positive is not None and any(model.scores for model in measurer.dataset.models)

        def most_common(batch: Batch) -> Prediction:
            return Prediction(np.full(len(batch.row), common), np.zeros(len(batch.row)) if ranks else None)

        described = Baseline(kind="most-common", label=reading.labels[common], metrics={})
        return described, _scope(measurer, most_common, ModelOutputs("", scores=ranks))
    if survey.moments[0].totals.get("has_benchmark"):
        described = Baseline(kind="naive" if reading.benchmark == "naive" else "benchmark", metrics={})
        complete = survey.moments[0].totals["has_benchmark"] == survey.moments[0].weight
        selection = None if complete else Where(lambda batch: np.isfinite(batch.benchmark))  # type: ignore[arg-type]
        return described, _scope(measurer, lambda batch: Prediction(batch.benchmark), ModelOutputs(""), selection)
    centre = survey.moments[0].centre
    scope = _scope(measurer, lambda batch: Prediction(np.full(len(batch.row), centre.actual)), ModelOutputs(""))
    scope.centre = centre._replace(predicted=centre.actual, error=0)
    return Baseline(kind="mean", metrics={}), scope


def _scope(
    measurer: Measurer, predict: Callable[[Batch], Prediction], kind: ModelOutputs, selection: Selection | None = None
) -> MetricRequest:
    # Metrics against the benchmark would compare it with itself.
    absent = frozenset[Cause]([*measurer.absent(kind), "no-benchmark"])
    metrics = [
        metric
        for metric in measurer.metrics
        if (metric in measurer.slice_metrics or metric.key == "average_precision")
        and absent.isdisjoint(metric.needs)
        and (measurer.exact or not isinstance(metric.compute, ErrorQuantile))
    ]
    one_bin = {1: np.zeros(1)}
    return MetricRequest(predict, metrics, absent, 1, selection, intervals=False, edges=one_bin)
