"""Every declared metric, in the order of the report."""

from reporter.metrics.catalogue import classification as class_metrics
from reporter.metrics.catalogue import labels as label_metrics
from reporter.metrics.catalogue import regression as numeric_metrics
from reporter.metrics.catalogue.costs import COST
from reporter.metrics.catalogue.fairness import FAIRNESS
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.stability import PSI
from reporter.options import Task
from reporter.record.measure import MetricInfo

CATALOGUE: dict[str, Metric] = {
    metric.key: metric for metric in (COST, *numeric_metrics.METRICS, *class_metrics.METRICS, *label_metrics.METRICS)
}


def metrics_of(task: Task) -> list[Metric]:
    return [metric.variants.get(task, metric) for metric in CATALOGUE.values() if task in metric.tasks]


def declared() -> dict[str, MetricInfo]:
    return FAIRNESS | {key: metric.info for key, metric in CATALOGUE.items()} | {"psi": PSI}
