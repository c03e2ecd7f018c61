"""The column layouts of frameworks whose names alone do not say enough."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from reporter.data import names
from reporter.data.cells import as_key
from reporter.data.numbers import loose_numbers, numeric_share
from reporter.data.roles import Roles, match

FORECASTING = ("Nixtla", "Prophet", "AutoGluon")


@dataclass(frozen=True)
class Layout:
    """Empty lists leave the choice to the usual names."""

    name: str | None = None
    actuals: list[str] = field(default_factory=list)
    predictions: list[str] = field(default_factory=list)


def recognise(roles: Roles) -> Layout | None:
    def column(name: str) -> str | None:
        return match(name, roles.sample.columns)

    found = (
        recognizer(roles, column) for recognizer in (_pycaret, _mlflow, _nixtla, _prophet, _autogluon, _ludwig, _spark)
    )
    return next(filter(None, found), None)


Column = Callable[[str], str | None]


def _pycaret(roles: Roles, column: Column) -> Layout | None:
    """The target keeps its own name, just before the prediction. Version 2 wrote Label and Score."""
    columns = roles.sample.columns
    is_old = columns[-2:] == ["Label", "Score"] and roles.columns.get("actual") != "Label"
    predicted = column("prediction_label") or ("Label" if is_old else None)
    if predicted is None:
        return None
    if actuals := _target_before(roles, predicted):
        return Layout("PyCaret", actuals, [predicted])
    return None if is_old and "actual" not in roles.columns else Layout("PyCaret", [], [predicted])


def _mlflow(roles: Roles, column: Column) -> Layout | None:
    """mlflow.models.evaluate writes the features, the target under its own name, and the prediction."""
    predicted = column("outputs") or column("prediction") or column("predictions")
    if not predicted or "eval_results_table" not in roles.name:
        return None
    return Layout("MLflow", _target_before(roles, predicted), [predicted])


def _target_before(roles: Roles, predicted: str) -> list[str]:
    columns = roles.sample.columns
    before = columns[columns.index(predicted) - 1]
    is_named = any(names.subject(name, names.ACTUAL_WORDS) == () for name in columns)
    return (
        [before]
        if not is_named and before in roles.free() and tracks(roles.sample[before], roles.sample[predicted])
        else []
    )


def _nixtla(roles: Roles, column: Column) -> Layout | None:
    """Each model has a column of its own name."""
    if not (column("unique_id") and column("ds")):
        return None
    free, actual = roles.free(), column("y")
    if any(names.subject(name, names.PREDICTED_WORDS) is not None for name in free):
        return Layout("Nixtla")
    models = [
        name
        for name in free
        if name != actual
        and not re.search(r"-(lo|hi|q)-[\d.]+$", name)
        and not names.is_identifier(name)
        and names.subject(name, names.ACTUAL_WORDS) is None
        and numeric_share(roles.sample[name]) > 0.5
        and (re.search(r"[A-Z]", name) or not actual or tracks(roles.sample[actual], roles.sample[name]))
    ]
    return Layout("Nixtla", [], models)


def _prophet(roles: Roles, column: Column) -> Layout | None:
    return Layout("Prophet") if column("ds") and column("yhat") else None


def _autogluon(roles: Roles, column: Column) -> Layout | None:
    mean = column("mean")
    return Layout("AutoGluon", [], [mean]) if mean and column("item_id") and column("timestamp") else None


def _ludwig(roles: Roles, column: Column) -> Layout | None:
    columns = roles.sample.columns
    starts = tuple(name.replace("_predictions", "_probabilities") for name in columns if name.endswith("_predictions"))
    return Layout("Ludwig") if any(name.startswith(starts) for name in columns) else None


def _spark(roles: Roles, column: Column) -> Layout | None:
    """A pipeline's `predictedLabel` names classes that `prediction` and `label` number."""
    predicted = column("prediction")
    if not (predicted and (column("rawPrediction") or column("features"))):
        return None
    actual = column("indexedLabel") or column("label")
    return Layout("Spark", [actual] if actual else [], [predicted])


def tracks(actual: pl.Series, predicted: pl.Series) -> bool:
    """Whether the predictions are clearly about this column, as opposed to its being a feature."""
    if actual.dtype.is_nested() or predicted.dtype.is_nested():
        return False
    if numeric_share(predicted) > 0.5 and predicted.n_unique() > min(20, len(predicted) // 2):
        real, guess = (loose_numbers(values).to_numpy() for values in (actual, predicted))
        known = np.isfinite(real) & np.isfinite(guess)
        return bool(known.any() and np.mean((real - guess)[known] ** 2) < real[known].var())
    pairs = pl.DataFrame({"real": as_key(actual), "guess": as_key(predicted)}).drop_nulls()
    if pairs.is_empty():
        return False
    shares = [dict(pairs[side].value_counts(normalize=True).iter_rows()) for side in ("real", "guess")]
    chance = sum(share * shares[1].get(label, 0) for label, share in shares[0].items())
    return bool((pairs["real"] == pairs["guess"]).sum() / pairs.height > chance + 0.2 * (1 - chance))
