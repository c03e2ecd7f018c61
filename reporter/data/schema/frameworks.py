"""The column layouts of frameworks whose names alone do not say enough."""

import re
from collections.abc import Callable

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data import column_names as names
from reporter.data.parse.numbers import numeric_share
from reporter.data.schema.draft import Draft
from reporter.data.schema.heuristics import has_two_classes, is_alike, lies_between, misplaced, paired_numbers, tracks
from reporter.data.schema.quantiles import point_columns
from reporter.data.schema.schema import Framework, match_column

FORECASTING: tuple[Framework, ...] = ("Nixtla", "Prophet", "AutoGluon")


class Layout(Struct, frozen=True):
    """Empty lists leave the choice to the usual names."""

    name: Framework | None = None
    actuals: list[str] = []
    predictions: list[str] = []
    # Columns that could be predictions or features.
    doubtful: list[str] = []


def recognise(draft: Draft) -> Layout | None:
    def column(name: str) -> str | None:
        return match_column(name, draft.sample.columns)

    found = (
        recognizer(draft, column) for recognizer in (_pycaret, _mlflow, _nixtla, _prophet, _autogluon, _ludwig, _spark)
    )
    return next(filter(None, found), None)


Column = Callable[[str], str | None]


def _pycaret(draft: Draft, column: Column) -> Layout | None:
    """The target keeps its own name, just before the prediction. Version 2 wrote Label and Score."""
    if predicted := column("prediction_label"):
        return Layout("PyCaret", _target_before(draft, predicted), [predicted])
    sample = draft.sample
    if sample.columns[-2:] != ["Label", "Score"] or draft.columns.get("actual") == "Label":
        return None
    if draft.options.predicted not in (None, ("Label",), ["Label"]) or any(
        names.subject(name, names.PREDICTED_WORDS) == () for name in sample.columns
    ):
        return None
    # Label is as often the actual class. As a prediction, it has Score as its confidence or follows from it.
    is_confidence = lies_between(sample["Score"], 0.5 if has_two_classes(sample["Label"]) else 0, 1)
    if not (is_confidence or misplaced(sample["Label"], sample["Score"]) == 0):
        return None
    actuals = _target_before(draft, "Label")
    return Layout("PyCaret", actuals, ["Label"]) if actuals or "actual" in draft.columns else None


def _mlflow(draft: Draft, column: Column) -> Layout | None:
    """mlflow.models.evaluate writes the features, the target under its own name, and the prediction."""
    predicted = column("outputs") or column("prediction") or column("predictions")
    if not predicted or "eval_results_table" not in draft.name:
        return None
    return Layout("MLflow", _target_before(draft, predicted), [predicted])


def _target_before(draft: Draft, predicted: str) -> list[str]:
    columns = draft.sample.columns
    before = columns[columns.index(predicted) - 1]
    is_named = any(names.subject(name, names.ACTUAL_WORDS) == () for name in columns)
    return (
        [before]
        if not is_named and before in draft.free() and tracks(draft.sample[before], draft.sample[predicted])
        else []
    )


def _nixtla(draft: Draft, column: Column) -> Layout | None:
    """Each model has a column of its own name."""
    if not (column("unique_id") and column("ds")) or column("yhat_lower"):
        return None
    free, actual = draft.free(), draft.columns.get("actual") or column("y")
    if any(names.subject(name, names.PREDICTED_WORDS) is not None for name in free):
        return Layout("Nixtla")
    models = [
        name
        for name in point_columns(free)
        if name != actual
        and not names.is_identifier(name)
        and names.subject(name, names.ACTUAL_WORDS) is None
        and numeric_share(draft.sample[name]) > 0.5
    ]
    if not actual:
        return Layout("Nixtla", [], models)
    verdicts = {name: _is_model(draft.sample[actual], draft.sample[name]) for name in models}
    sure, doubtful = ([name for name in models if verdicts[name] is verdict] for verdict in (True, None))
    return Layout("Nixtla", [], sure, doubtful) if sure or len(doubtful) > 1 else Layout("Nixtla", [], doubtful)


def _is_model(actual: pl.Series, values: pl.Series) -> bool | None:
    """None for what could be a poor model as well as a feature. Nixtla's own models have capitals."""
    if tracks(actual, values):
        return True
    real, guess = paired_numbers(actual, values)
    if re.search(r"[A-Z]", values.name) or names.is_algorithm(values.name):
        return True if is_alike(actual, values) else None
    moves_along = len(real) > 2 and real.std() * guess.std() > 0 and np.corrcoef(real, guess)[0, 1] > 0.9
    return None if moves_along or (is_alike(actual, values) and not has_two_classes(values)) else False


def _prophet(draft: Draft, column: Column) -> Layout | None:
    if not (column("ds") and column("yhat")):
        return None
    free = draft.free()
    terms = [name for name in free if name != "yhat" and f"{name}_lower" in free]
    draft.aside.update(name + end for name in terms for end in ("", "_lower", "_upper"))
    return Layout("Prophet")


def _autogluon(draft: Draft, column: Column) -> Layout | None:
    mean = column("mean")
    return Layout("AutoGluon", [], [mean]) if mean and column("item_id") and column("timestamp") else None


def _ludwig(draft: Draft, column: Column) -> Layout | None:
    columns = draft.sample.columns
    starts = tuple(name.replace("_predictions", "_probabilities") for name in columns if name.endswith("_predictions"))
    return Layout("Ludwig") if any(name.startswith(starts) for name in columns) else None


def _spark(draft: Draft, column: Column) -> Layout | None:
    """A pipeline's `predictedLabel` names classes that `prediction` and `label` number."""
    predicted = column("prediction")
    if not (predicted and (column("rawPrediction") or column("features"))):
        return None
    actual = column("indexedLabel") or column("label")
    return Layout("Spark", [actual] if actual else [], [predicted])
