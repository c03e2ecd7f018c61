"""Chooses the one metric that a report's conclusions rest on."""

from collections.abc import Sequence
from math import sqrt
from typing import Literal

from msgspec import Struct

from reporter.metrics.catalogue.losses import find_loss
from reporter.metrics.catalogue.metric import Metric
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.metrics.estimation.result import Estimates

# From these shares of the rows, the median of a series lies well below its mean.
_ZEROS, _LEAN = 0.2, 0.1
_OF_QUANTILES = ("pinball", "regression")


def for_regression(evaluator: Evaluator) -> tuple[str, ...]:
    """Squared errors are lowest for the true mean, so they never reward a model for being too low."""
    return ("rmse",)


def for_forecast(evaluator: Evaluator) -> tuple[str, ...]:
    """MASE, the field's usual metric, unless the actuals are such that absolute errors would reward a low forecast."""
    rows, first_pass = evaluator.reading.rows, evaluator.first_pass
    skewed = first_pass.below_series_mean > _LEAN * rows + sqrt(rows)
    return ("rmsse", "rmse") if skewed or first_pass.zero_actuals >= _ZEROS * rows else ("mase", "rmse")


def for_binary(evaluator: Evaluator) -> tuple[str, ...]:
    """Balanced accuracy is the ROC-AUC of decisions alone. F1 would reward flagging every row."""
    return "roc_auc", "balanced_accuracy", "accuracy"


def for_multiclass(evaluator: Evaluator) -> tuple[str, ...]:
    return "f1_macro", "roc_auc"


class Primary(Struct, frozen=True):
    metric: Metric
    source: Literal["option", "costs", "loss", "default"]
    # What skill is judged by: the same metric, wherever that can show it.
    of_skill: Metric


def choose_primary(
    evaluator: Evaluator, defaults: Sequence[str], loss: str | None, results: Sequence[Estimates] = ()
) -> Primary:
    """The user's choice, else the cost, the loss's metric or the task's. Before there are results it is a guess."""
    metrics = {metric.key: metric for metric in evaluator.metrics}
    absent = {cause for model in evaluator.dataset.models for cause in evaluator.absent(model)}

    def usable(key: str) -> bool:
        if key not in metrics or not absent.isdisjoint(metrics[key].needs):
            return False
        return all(result.estimates[key].measure.value is not None for result in results)

    of_loss = list(filter(usable, known.metrics)) if loss and (known := find_loss(loss)) else []
    of_costs = ["cost"] if evaluator.options.has_costs and usable("cost") else []
    implied = [*of_costs, *of_loss, *filter(usable, defaults), defaults[0]]
    key = evaluator.chosen_primary or implied[0]
    judges = (each for each in (key, *implied) if usable(each) and metrics[each].direction != "zero")
    # A simple forecast has no quantiles to be judged by.
    fair = (each for each in judges if metrics[each].shows_skill or (each, evaluator.reading.task) == _OF_QUANTILES)
    of_skill = next(fair, defaults[0])
    source: Literal["option", "costs", "loss", "default"] = (
        "option" if evaluator.chosen_primary else "costs" if of_costs else "loss" if of_loss else "default"
    )
    return Primary(metrics[key], source, metrics[of_skill])
