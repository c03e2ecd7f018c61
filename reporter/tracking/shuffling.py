"""Runs a model that is at hand on rows with one feature shuffled."""

from typing import Any, Literal

import numpy as np
import polars as pl

from reporter.data.parse.labels import label_key
from reporter.dataset import Array, Floats
from reporter.metrics.analyses.reliance import BUDGET, permutation_importances
from reporter.model_outputs import kind_of, predict, unwrapped
from reporter.options import Options
from reporter.record.tracked import PermutationImportances

# With these, some rows are not to be evaluated, or count more, or depend on each other.
_NOT_PLAIN_ROWS = ("weight", "split", "fold", "series", "time")


def suits_shuffling(options: Options) -> bool:
    return options.importance_budget != 0 and not any(getattr(options, role) for role in _NOT_PLAIN_ROWS)


def shuffled_importances(model: Any, features: Any, actual: Any, options: Options) -> PermutationImportances | None:
    """For a table of features, and a model that says whether it classifies."""
    import pandas as pd

    kind = kind_of(model)
    is_table = isinstance(features, pd.DataFrame | np.ndarray | pl.DataFrame)
    if not is_table or len(features.shape) != 2 or not (kind.classes or kind.is_regressor):
        return None
    actual = pd.Series(np.ravel(actual))
    if kind.classes:
        places = {label_key(str(label)): at for at, label in enumerate(kind.classes)}
        actual = actual.map({label: places.get(label_key(str(label))) for label in actual.dropna().unique()})
    truth = pd.to_numeric(actual, errors="coerce").to_numpy(float, na_value=np.nan)
    usable = np.flatnonzero(np.isfinite(truth))
    # The model's classes may be codes for the actuals' labels, which cannot be matched here.
    if len(truth) != len(features) or 2 * len(usable) < len(truth):
        return None
    has_chances = kind.predicts_probabilities or hasattr(unwrapped(model), "predict_proba")

    def losses(rows: Array, column: int, donors: Array) -> Floats:
        outputs = predict(model, _shuffled(features, rows, column, donors))
        if not kind.classes:
            return (np.asarray(outputs["predicted"], float).reshape(len(rows)) - truth[rows]) ** 2
        if not has_chances:
            return 1.0 * (np.ravel(outputs["predicted"]) != np.asarray(kind.classes)[truth[rows].astype(int)])
        chances = np.asarray(outputs.get("proba", outputs["predicted"]), float).reshape(len(rows), -1)
        if len(kind.classes) == 2:
            return (chances[:, -1] - truth[rows]) ** 2
        return ((chances - (truth[rows, None] == np.arange(len(kind.classes)))) ** 2).sum(axis=1)

    loss: Literal["squared", "brier", "mistakes"] = (
        "squared" if not kind.classes else "brier" if has_chances else "mistakes"
    )
    names = [str(name) for name in getattr(features, "columns", range(features.shape[1]))]
    return permutation_importances(losses, loss, names, usable, options.importance_budget or BUDGET)


def _shuffled(features: Any, rows: Array, column: int, donors: Array) -> Any:
    """A copy of the same kind and types: pandas, NumPy or Polars."""
    if hasattr(features, "iloc"):
        table = features.iloc[rows].reset_index(drop=True)
        table.isetitem(column, features.iloc[donors, column].array)
        return table
    if isinstance(features, np.ndarray):
        table = features[rows]
        table[:, column] = features[donors, column]
        return table
    return features[rows].with_columns(features.to_series(column).gather(donors))
