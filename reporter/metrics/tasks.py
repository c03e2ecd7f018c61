"""One object for each task: everything that differs between them is found here."""

from collections.abc import Callable
from functools import partial

from msgspec import Struct

from reporter.metrics.analyses import baseline, primary
from reporter.metrics.analyses.description import AmountDescription, ClassDescription, Description
from reporter.metrics.catalogue import displayed
from reporter.metrics.catalogue.classification_terms import ClassRows
from reporter.metrics.catalogue.labels import LabelRows
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.catalogue.regression_terms import NumericRows
from reporter.metrics.core.terms import View
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.options import Task


class TaskFamily(Struct, frozen=True, kw_only=True):
    # What its metrics are made of.
    terms: type[View]
    displayed: displayed.Displayed

    @property
    def classifies(self) -> bool:
        """Whether the actuals are classes, and not amounts."""
        return self.terms.classifies


class OneTarget(TaskFamily, frozen=True, kw_only=True):
    """A task with one actual in each row. The others are measured in `targets`, all their targets at once."""

    # The simple alternatives to a model that is judged by this metric.
    baselines: Callable[[Evaluator, Metric], baseline.Alternatives]
    # With no stated metric or loss, the primary metric is the first of these that the models have.
    primaries: Callable[[Evaluator], tuple[str, ...]]
    analyses: type[Description]


_amounts = partial(OneTarget, terms=NumericRows, analyses=AmountDescription, displayed=displayed.AMOUNTS)
_classes = partial(
    OneTarget, terms=ClassRows, baselines=baseline.for_classes, analyses=ClassDescription, displayed=displayed.CLASSES
)

TASKS: dict[Task, TaskFamily] = {
    "regression": _amounts(baselines=baseline.for_regression, primaries=primary.for_regression),
    "forecast": _amounts(baselines=baseline.for_forecast, primaries=primary.for_forecast),
    "binary": _classes(primaries=primary.for_binary),
    "multiclass": _classes(primaries=primary.for_multiclass),
    "multioutput": TaskFamily(terms=NumericRows, displayed=displayed.OUTPUTS),
    "multilabel": TaskFamily(terms=LabelRows, displayed=displayed.LABELS),
}
