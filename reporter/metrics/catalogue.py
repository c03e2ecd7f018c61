"""Every declared metric, in the order of the report."""

from reporter.metrics import class_metrics, numeric_metrics
from reporter.metrics.declaration import Metric
from reporter.record.measure import MetricInfo

CATALOGUE: dict[str, Metric] = {metric.key: metric for metric in (*numeric_metrics.METRICS, *class_metrics.METRICS)}


def declared() -> dict[str, MetricInfo]:
    return {key: metric.info for key, metric in CATALOGUE.items()}
