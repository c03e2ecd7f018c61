"""Metrics of the user's own."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, get_args

import numpy as np

from reporter.dataset import Array
from reporter.errors import InputError
from reporter.metrics.catalogue.metric import NUMERIC, Metric, OfMeans
from reporter.metrics.catalogue.registry import CATALOGUE
from reporter.metrics.core.terms import Term
from reporter.options import SEVERAL_TARGETS, Task
from reporter.record.measure import Direction, Unit

PerRow = Callable[[Array, Array], Array]


def add_metric(
    key: str,
    per_row: PerRow | Sequence[PerRow],
    *,
    direction: Direction,
    combine: Callable[..., Array] = lambda mean: mean,
    tasks: Task | Sequence[Task] = NUMERIC,
    uses: Literal["predicted", "score"] = "predicted",
    unit: Unit = "number",
    name: str | None = None,
    meaning: str = "",
    formula: str = "",
) -> None:
    """Add a metric to every later report in this process, with intervals, slices, gates and comparisons.

    Parameters
    ----------
    key
        Its key in the record and in gates: lower-case letters, digits and underscores.
    per_row
        `per_row(actual, predicted)` takes arrays and gives a number for each row; the metric is their weighted mean.
        It may get only some of the rows at a time, as for a slice or a large table.
        Classes arrive as 1 and 0 where there is a positive class, and otherwise as text.
    direction
        Which values are better.
    combine
        Turns the means of one or several `per_row` functions, which arrive as arrays, into the metric.
    tasks
        The tasks that have it.
    uses
        "score" passes a binary model's score in place of its decision.
    unit, name, meaning, formula
        How the tables and the glossary show it.

    Examples
    --------
    >>> reporter.add_metric("shortfall", lambda actual, predicted: (actual - predicted).clip(0), direction="lower")
    >>> reporter.evaluate({"y_true": [1.5, 2.5, 4.0], "y_pred": [2.0, 1.0, 4.5]}).metrics["shortfall"].value
    0.5
    """
    chosen = (tasks,) if isinstance(tasks, str) else tuple(tasks)
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,63}", key):
        raise InputError(f"'{key}' cannot be a metric's key. Use lower-case letters, digits and underscores.")
    # A cost that the options cannot express may take the built-in one's place.
    if key in CATALOGUE and CATALOGUE[key].layer not in ("custom", "cost"):
        raise InputError(f"'{key}' is a built-in metric. Choose another key.")
    choices = [("direction", direction, Direction), ("unit", unit, Unit), *(("tasks", task, Task) for task in chosen)]
    if several := set(chosen) & set(SEVERAL_TARGETS):
        raise InputError(f"tasks cannot be {several.pop()!r}: a metric of your own is for one target.")
    for option, value, kind in choices:
        if value not in get_args(kind):
            raise InputError(f"{option} cannot be {value!r}. Choose from {', '.join(get_args(kind))}.")
    if uses != "predicted" and (uses, chosen) != ("score", ("binary",)):
        raise InputError("uses must be 'predicted', or 'score' with tasks='binary'.")

    functions = [per_row] if callable(per_row) else per_row
    terms = tuple(Term(f"{key}.{at}", partial(_term, key, function, uses)) for at, function in enumerate(functions))
    CATALOGUE[key] = Metric(
        key, name or key, name or key, meaning, formula, OfMeans(terms, combine),
        layer="custom", unit=unit, tasks=chosen, direction=direction, bounds=(None, None),
        needs=("no-scores",) if uses == "score" else ("no-threshold",), in_slices=True,
    )  # fmt: skip


def _term(key: str, function: PerRow, uses: str, rows: Any) -> Array:
    # Copies, so that a function that changes its arguments cannot change the other metrics.
    actual = rows.as_user_values(rows.actual)
    predicted = rows.score.copy() if uses == "score" else rows.as_user_values(rows.predicted)
    values = np.asarray(function(actual, predicted), dtype=float)
    if values.shape != actual.shape:
        raise InputError(f"The metric '{key}' must give one number for each row, not their mean or sum.")
    return values
