"""One object for each task: everything that differs between them is found here."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from reporter.metrics.analyses.baseline import benchmark_or_mean, most_common_class
from reporter.metrics.analyses.description import AmountDescription, ClassDescription, Description
from reporter.metrics.catalogue import displayed
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.terms import View
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.request import MetricRequest
from reporter.options import Task
from reporter.record.evaluation import Baseline


@dataclass(frozen=True, kw_only=True)
class TaskFamily:
    # What its metrics are made of.
    terms: type[View]
    baseline: Callable[[Evaluator], tuple[Baseline, MetricRequest]]
    # The default primary metric is the first of these that the models have.
    primaries: tuple[str, ...]
    analyses: type[Description]
    displayed: displayed.Displayed

    @property
    def classifies(self) -> bool:
        """Whether the actuals are classes, and not amounts."""
        return self.terms.classifies


_amounts = partial(TaskFamily, terms=NumericRows, baseline=benchmark_or_mean, analyses=AmountDescription)
_classes = partial(TaskFamily, terms=ClassRows, baseline=most_common_class, analyses=ClassDescription)

TASKS: dict[Task, TaskFamily] = {
    "regression": _amounts(primaries=("mae",), displayed=displayed.REGRESSION),
    "forecast": _amounts(primaries=("mase", "mae"), displayed=displayed.FORECAST),
    "binary": _classes(primaries=("roc_auc", "f1", "f1_macro", "accuracy"), displayed=displayed.BINARY),
    "multiclass": _classes(primaries=("f1_macro", "roc_auc"), displayed=displayed.MULTICLASS),
}
