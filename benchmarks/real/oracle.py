"""What is true of a prediction, from scikit-learn and NumPy alone."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import metrics

from .case import Array, Case, decide

ALL = slice(None)
Rows = Array | slice

NUMERIC: dict[str, Callable[..., float]] = {
    "mae": metrics.mean_absolute_error,
    "rmse": metrics.root_mean_squared_error,
    "r2": metrics.r2_score,
    "poisson_deviance": metrics.mean_poisson_deviance,
    "gamma_deviance": metrics.mean_gamma_deviance,
    "tweedie_deviance": partial(metrics.mean_tweedie_deviance, power=1.5),
}
OF_DECISIONS: dict[str, Callable[..., float]] = {
    "accuracy": metrics.accuracy_score,
    "balanced_accuracy": metrics.balanced_accuracy_score,
    "f1": partial(metrics.f1_score, zero_division=np.nan),
    "recall": metrics.recall_score,
    "precision": partial(metrics.precision_score, zero_division=np.nan),
    "f1_macro": partial(metrics.f1_score, average="macro"),
}
OF_PROBABILITIES: dict[str, Callable[..., float]] = {
    "roc_auc": partial(metrics.roc_auc_score, multi_class="ovr"),
    "log_loss": metrics.log_loss,
}
SCALED = {"mase": 1, "rmsse": 2}
HIGHER_IS_BETTER = {"r2", "roc_auc", *OF_DECISIONS}


def value(case: Case, metric: str, predicted: Array, rows: Rows = ALL, window: Array | None = None) -> float:
    """A metric on these rows. A scaled one takes its scale from the history of `window`, or else of the test set."""
    actual, predicted = case.actual[rows], predicted[rows]
    if metric in SCALED:
        return _scaled_error(case, predicted - actual, SCALED[metric], case.test_set() if window is None else window)
    if metric in NUMERIC:
        return float(NUMERIC[metric](actual, predicted, sample_weight=case.weight[rows]))
    if metric in OF_DECISIONS:
        return float(OF_DECISIONS[metric](actual, decide(predicted)))
    return float(OF_PROBABILITIES[metric](actual, predicted))


def _scaled_error(case: Case, errors: Array, power: int, window: Array) -> float:
    assert case.panel
    history, season = case.panel.history(window).to_numpy(), case.panel.season
    scale = np.mean(np.abs(history[season:] - history[:-season]) ** power, axis=0)
    error = np.mean(np.abs(errors.reshape(-1, len(scale))) ** power, axis=0)
    return float(np.mean((error[scale > 0] / scale[scale > 0]) ** (1 / power)))


def loss(case: Case, metric: str, predicted: Array, rows: Rows = ALL) -> float:
    """The distance from a perfect score."""
    score = value(case, metric, predicted, rows)
    return 1 - score if metric in HIGHER_IS_BETTER else score


def squared_errors(case: Case, predicted: Array) -> Array:
    """Of each row. For probabilities it is the Brier score, and for labels it counts the errors."""
    return ((predicted - case.target) ** 2).reshape(len(predicted), -1).sum(axis=1)


def squared_error(case: Case, predicted: Array, rows: Rows = ALL) -> float:
    return float(np.average(squared_errors(case, predicted)[rows], weights=case.weight[rows]))


def total_ratio(case: Case, predicted: Array, rows: Rows = ALL) -> float:
    """The predicted total over the actual total."""
    return float(predicted[rows] @ case.weight[rows] / (case.actual[rows] @ case.weight[rows]))


def is_skewed(case: Case) -> bool:
    """Whether absolute errors would reward a model for missing the mean."""
    errors = case.model - case.actual
    return bool(abs(errors.mean() - np.median(errors)) > 0.1 * np.abs(errors).mean() or np.mean(case.actual == 0) > 0.5)


def fair_metrics(case: Case) -> list[str]:
    """The metrics that a careful analyst could judge this case by."""
    if not case.is_numeric:
        if case.labels_only:
            return ["accuracy", "balanced_accuracy"]
        return ["roc_auc", "log_loss"] if case.task == "binary" else ["accuracy", "f1_macro", "log_loss"]
    squared, absolute = (["rmse", "rmsse"], ["mae", "mase"]) if case.panel else (["rmse"], ["mae"])
    return squared + ([] if is_skewed(case) else absolute) + ([f"{case.loss}_deviance"] if case.loss else [])


def naive_forecasts(case: Case) -> list[Array]:
    """The last known value, and the last known value of the same season."""
    assert case.panel
    horizon, season = case.panel.horizon, case.panel.season
    return [case.panel.lagged(horizon), case.panel.lagged(season * -(-horizon // season))]


def baselines(case: Case) -> list[Array]:
    """The simple alternatives to a model."""
    if case.panel:
        return [*naive_forecasts(case), case.panel.moving_average(case.panel.start)]
    if case.is_numeric and not is_skewed(case):
        return [case.constant(), np.full(len(case.pool), np.median(case.actual))]
    return [case.constant()]


def gains(case: Case, predicted: Array, rivals: list[Array], rows: Rows = ALL) -> list[float]:
    """By each fair metric, the share of the best rival's loss that the prediction removes."""
    return [
        1 - loss(case, metric, predicted, rows) / min(loss(case, metric, rival, rows) for rival in rivals)
        for metric in fair_metrics(case)
    ]
