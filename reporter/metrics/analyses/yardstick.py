"""The metric by which some rows are set against others: the primary one, wherever it can do that."""

from typing import Any

import numpy as np
from msgspec import Struct

from reporter.dataset import Array
from reporter.metrics.catalogue.metric import BestConstant, Metric, OfMeans
from reporter.metrics.estimation.evaluator import Evaluator
from reporter.record.evaluation import Evaluation
from reporter.record.measure import Measures, shortfall

# The record holds no infinity.
_LARGEST_RATIO = 1e9


def bounded(ratio: Any) -> float:
    return float(np.clip(np.nan_to_num(ratio, nan=1), -_LARGEST_RATIO, _LARGEST_RATIO))


class Yardstick(Struct, frozen=True):
    metric: Metric

    @property
    def power(self) -> int:
        """2 where the metric grows with the square of the errors, so that its root compares their sizes."""
        return 2 if self.metric.unit == "squared" or self.metric.layer == "amounts" else 1

    @property
    def has_unit(self) -> bool:
        """Whether larger values make it larger, all else in proportion."""
        return self.metric.unit in ("value", "squared") or self.metric.layer in ("amounts", "custom")

    @property
    def is_rate(self) -> bool:
        return self.metric.bounds[1] == 1

    @property
    def aims_at_mean(self) -> bool:
        return self.metric.best_constant is BestConstant.MEAN

    def error(self, value: float) -> np.float64:
        """How far a value is from perfect, on the scale of the errors."""
        return np.float64(shortfall(value, self.metric.info)) ** (1 / self.power)

    @property
    def loss_power(self) -> int:
        """As `power`, for `loss`."""
        return 2 if self.power == 2 or self.metric.best_constant in (BestConstant.MEAN, BestConstant.LOG_MEAN) else 1

    def loss(self, rows: Any) -> Array:
        """Of amounts: each row's part in the metric, or else the error in the metric's own power and scale."""
        compute = self.metric.compute
        if isinstance(compute, OfMeans) and len(compute.terms) == 1 and self.metric.direction == "lower":
            return compute.terms[0].of(rows)
        squared = self.loss_power == 2
        loss = rows.squared_error if squared else rows.absolute_error
        if self.metric.layer != "scaled":
            return loss
        scale = rows.take(rows.batch.squared_scale if squared else rows.batch.absolute_scale)
        return np.where(rows.has_scale, loss / scale, 0)


def yardsticks(evaluator: Evaluator, evaluation: Evaluation, *measured: Measures) -> list[Yardstick]:
    """The primary metric, and then a plain one for where that has no value or no test."""
    metrics = {metric.key: metric for metric in evaluator.metrics}

    def usable(key: str) -> bool:
        values = [each[key].value if key in each else None for each in measured]
        # R² and its kin measure some rows against their own spread, and a count grows with their number.
        if key not in metrics or None in values or metrics[key].layer in ("variance", "counts"):
            return False
        metric = metrics[key]
        from_perfect = metric.direction == "lower" or (metric.direction == "higher" and metric.bounds[1] == 1)
        return from_perfect and all(shortfall(value or 0, metric.info) >= 0 for value in values)

    plain = ("roc_auc", "accuracy") if evaluator.context.classifies else ("rmse", "mae")
    primary = "roc_auc" if evaluation.primary == "gini" else evaluation.primary
    return [Yardstick(metrics[key]) for key in dict.fromkeys((primary, *plain)) if usable(key)]
