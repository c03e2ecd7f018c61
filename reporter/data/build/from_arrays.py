"""Makes one table, and the options that name its columns, from what a training script has at hand."""

import logging
import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import polars as pl
from msgspec import Struct

from reporter.data import limits
from reporter.data.build.probe import read_frame
from reporter.data.build.screening import disguise, screen
from reporter.data.build.target_arrays import as_label_lists, spread_targets
from reporter.data.io.frames import from_columns, to_frame
from reporter.data.io.indexes import aligned
from reporter.data.personal import warn_of
from reporter.data.schema.schema import ROLES
from reporter.data.targets.columns import target_names
from reporter.errors import InputError
from reporter.options import COSTS, Options
from reporter.predictions_file import FileMetadata
from reporter.record.data_summary import Skipped

log = logging.getLogger(__name__)

# Each takes a column's name, or the values themselves.
_ONE_COLUMN = ("actual", "predicted", "score", "grade", *(role for role in ROLES if role != "actual"))
TAKE_VALUES = frozenset(
    {*_ONE_COLUMN, *COSTS, "proba", "labels", "quantile", "slice", "protected", "features", "history"}
)
_DETECTED = ("score", "id", "series", "time", "cutoff", "split", "fold")
_OUTPUTS = ("predicted", "score", "proba")
# Scores under this name are not probabilities, even if they all lie between 0 and 1.
MARGIN = "decision_function"
_NAME = "the predictions"
_ROOM_FOR_OUTPUTS = 100


class PreparedTable(Struct, frozen=True):
    frame: pl.DataFrame
    options: Options
    history: pl.DataFrame | None
    left_out: dict[str, Skipped]

    def metadata(self) -> FileMetadata:
        return FileMetadata(options=self.options, left_out=self.left_out)


def prepare_table(first: Any, given: Mapping[str, Any], named: Collection[str] = ()) -> PreparedTable:
    """The table to log.

    `first` is a table or the actuals. `given` holds options, of which those about columns may hold values.
    Columns that may identify people are left out, unless `given` or `named` names them.
    """
    given = {name: value for name, value in given.items() if value is not None}
    history, labels = given.pop("history", None), given.pop("labels", None)
    leading = "the table" if _is_table(first) else "the actuals"
    given = aligned({leading: first} | given)
    table = _take_table(given.pop(leading), given)
    builder = _Builder(None if table is None else _frame(table, given), given)
    from_values = {name for name in (*_ONE_COLUMN, "proba") if name in given and not builder.are_names(given[name])}
    if not (from_values & {"actual", *_OUTPUTS} and "actual" in given and builder.take_targets(labels)):
        _sort_out_probabilities(given, from_values)
    for role in _ONE_COLUMN:
        builder.take(role)
    for name in COSTS:
        if np.ndim(given.get(name, 0)):
            builder.take(name)
    builder.take_probabilities(labels)
    builder.take_each("quantile", "quantile_")
    builder.take_groups("slice")
    builder.take_groups("protected")
    if table is not None:
        # A feature called "score" or "time" is only a feature.
        undetected = _DETECTED if "actual" in from_values else ("score",) if from_values.intersection(_OUTPUTS) else ()
        given = dict.fromkeys(undetected, "") | given
    options = Options.of(given)
    frame, left_out, disguised = screen(builder.frame(), options, named)
    if history is not None:
        history, unfit, _ = screen(disguise(_history(history, options), disguised), options, frame.columns)
        warn_of(unfit, "Not stored with the history")
    warn_of(disguised, "Stored under pseudonyms")
    warn_of(left_out, "Not stored")
    return PreparedTable(frame, options, history, left_out)


def separate_inputs(first: Any, given: Mapping[str, Any]) -> dict[str, pl.DataFrame]:
    """The actuals and the model's outputs, each as a table of its own, for when they do not make one."""
    inputs = {}
    for role, value in ({"first": first} | {role: given.get(role) for role in ("actual", *_OUTPUTS)}).items():
        if value is not None and not isinstance(value, str | os.PathLike):
            with suppress(Exception):
                frame = to_frame(value, role)
                if hasattr(value, "iloc") and not (frame.width > 1 and value.index.name):
                    frame = frame.hstack(from_columns([("pandas index", value.index.to_series())], role))
                inputs[role] = screen(frame, Options()).frame
    return inputs


def _take_table(first: Any, given: dict[str, Any]) -> Any:
    """The table to start from, if any: the one given, or the features."""
    has_features = "features" in given and not isinstance(given["features"], int | np.integer)
    if _is_table(first) and not ("actual" not in given and (_width(first) == 1 or _holds_targets(first, given))):
        if has_features:
            raise InputError("Give features= only with arrays. With a table, its other columns are the features.")
        return first
    if first is not None:
        if "actual" in given:
            raise InputError("The actuals were given twice: first, and as actual=. Give them once.")
        given["actual"] = first
    if not given.keys() & set(_OUTPUTS) and "quantile" not in given:
        raise InputError("There are no predictions to log. Give them second, or as score= or proba=.")
    features = given.pop("features") if has_features else None
    if hasattr(features, "tocsr"):
        # A sparse matrix's columns have no names, and are too many to search for weak groups.
        return None
    if _width(features) > limits.COLUMNS - _ROOM_FOR_OUTPUTS or len(getattr(features, "shape", ())) > 2:
        log.warning("The features are not stored, as they are too many to search for weak groups.")
        return None
    if isinstance(features, list | tuple) and _width(features) > 1:
        features = np.array(features, dtype=object)
    if isinstance(features, np.ndarray) and features.ndim == 2:
        return {f"x{n}": column for n, column in enumerate(features.T)}
    return features


def _holds_targets(table: Any, given: Mapping[str, Any]) -> bool:
    """Whether the outputs have a column for each of the table's, and are not the probabilities of one of them."""
    outputs = next((given[role] for role in _OUTPUTS if role in given), None)
    if isinstance(outputs, list) and outputs and np.ndim(outputs[0]) == 2:
        return len(outputs) == _width(table)
    if isinstance(outputs, Mapping):
        return len(outputs) > 1 and set(map(str, outputs)) == set(map(str, getattr(table, "columns", ())))
    if not 1 < _width(table) == _width(outputs):
        return False
    return "features" in given or hasattr(outputs, "toarray") or not _adds_up_to_one(np.asarray(outputs))


class _Builder:
    """Moves values out of the options into columns, and leaves the columns' names in their place."""

    def __init__(self, table: pl.DataFrame | None, given: dict[str, Any]) -> None:
        self.columns: dict[str, Any] = {} if table is None else table.to_dict()
        self.given = given

    def are_names(self, value: Any) -> bool:
        if isinstance(value, Mapping):
            return all(isinstance(each, str) for each in value.values())
        several = isinstance(value, list | tuple) and len(value) > 0
        return isinstance(value, str) or (several and all(isinstance(v, str) and v in self.columns for v in value))

    def column(self, value: Any, fallback: str) -> str:
        if isinstance(value, str):
            if value and value not in self.columns:
                known = ", ".join(list(self.columns)[:20]) or "none; give the values themselves"
                raise InputError(f"{fallback} names the column '{value}', which is not there. The columns: {known}.")
            return value
        values = _vector(value, fallback)
        own = getattr(values, "name", None)
        keeps_name = own == MARGIN or fallback in ("actual", "series", "time", "id")
        name = own if isinstance(own, str) and own and keeps_name else fallback
        series = from_columns([(name, values)], _NAME).to_series()
        while name in self.columns and not self.columns[name].equals(series):
            name += "_"
        self.columns[name] = series
        return name

    def take(self, role: str) -> None:
        value = self.given.get(role)
        if value is not None and (isinstance(value, str) or not self.are_names(value)):
            self.given[role] = self.column(value, role)

    def take_targets(self, labels: Any) -> bool:
        """Whether the actuals have a column for each of several targets. Sets of labels stay in one column."""
        given, named = self.given, ()
        if self.are_names(given["actual"]) and not isinstance(given["actual"], Mapping):
            if isinstance(named := given["actual"], str) or len(named) < 2:
                return False
            given["actual"] = dict(zip(target_names(named), map(self.columns.pop, named), strict=True))
        sets = {role: as_label_lists(given.get(role)) for role in ("actual", "predicted")}
        if any(each is not None for each in sets.values()):
            for role in sets.keys() & given.keys():
                given[role] = sets[role] if sets[role] is not None else as_label_lists(list(map(set, given[role])))
            given.setdefault("task", "multilabel")
            return False
        if _width(given["actual"]) < 2 and not isinstance(given["actual"], Mapping):
            return False
        columns = spread_targets(given, labels, named)
        if shared := [
            name for name in columns if name in self.columns and not self.columns[name].equals(columns[name])
        ]:
            raise InputError(f"'{shared[0]}' is among the features, and is also a target's column. Rename the feature.")
        self.columns |= columns
        return True

    def take_each(self, role: str, prefix: str) -> None:
        if isinstance(pairs := self.given.get(role), Mapping):
            self.given[role] = {str(key): self.column(value, f"{prefix}{key}") for key, value in pairs.items()}

    def take_probabilities(self, labels: Any) -> None:
        matrix: Any = self.given.get("proba")
        if _width(matrix) > 1 and not isinstance(matrix, Mapping):
            values = np.ma.filled(np.asanyarray(matrix, dtype=float), np.nan)
            if labels is None and hasattr(matrix, "columns") and list(matrix.columns) != list(range(values.shape[1])):
                labels = matrix.columns
            labels = self._evident_labels(values) if labels is None else np.asarray(labels).tolist()
            if not len(labels) == len(set(map(str, labels))) == values.shape[1]:
                raise InputError(f"There are {values.shape[1]} columns of probabilities. Give labels= one class each.")
            self.given["proba"] = dict(zip(labels, values.T, strict=True))
        self.take_each("proba", "proba_")

    def _evident_labels(self, matrix: np.ndarray) -> list[Any]:
        """The sorted classes, as scikit-learn orders them, where the predictions or the classes' numbers show that."""
        actual, predicted = (self.columns.get(str(self.given.get(role))) for role in ("actual", "predicted"))
        classes = [] if actual is None else sorted(actual.drop_nulls().unique().to_list())
        if len(classes) == matrix.shape[1]:
            likeliest = [classes[at] for at in matrix.argmax(axis=1)]
            if classes == list(range(len(classes))) or (predicted is not None and predicted.to_list() == likeliest):
                return classes
        raise InputError(
            "It is not certain which class each column of probabilities is for. Add labels=model.classes_."
        )

    def take_groups(self, role: str) -> None:
        groups = self.given.get(role)
        if _is_table(groups) and not isinstance(groups, str):
            self.given[role] = [self.column(values, values.name) for values in to_frame(groups, role)]
        elif groups is not None and (isinstance(groups, str) or not self.are_names(groups)):
            if isinstance(groups, list | tuple) and len(groups) != self.frame().height:
                self.given[role] = [self.column(name, role) for name in groups]
            else:
                self.given[role] = self.column(groups, str(getattr(groups, "name", None) or role))

    def frame(self) -> pl.DataFrame:
        frame = from_columns(self.columns.items(), _NAME)
        if frame.is_empty():
            raise InputError("There are no rows to log. Give at least one prediction.")
        return frame


def _sort_out_probabilities(given: dict[str, Any], from_values: set[str]) -> None:
    """A matrix of probabilities is `proba` and a single column is `score`, whichever keyword brought it."""
    if "proba" in from_values and not isinstance(given["proba"], Mapping) and _width(given["proba"]) == 1:
        given["score"] = given.pop("proba")
    for role in from_values & {"predicted", "score"}:
        is_matrix = _width(given[role]) > 1 and not isinstance(given[role], Mapping) and "proba" not in given
        if is_matrix and (role == "score" or _adds_up_to_one(np.asarray(given[role]))):
            given["proba"] = given.pop(role)


def _adds_up_to_one(matrix: np.ndarray) -> bool:
    return matrix.dtype.kind == "f" and matrix.min() >= 0 and np.allclose(matrix.sum(axis=1), 1, atol=1e-3)


def _is_table(value: Any) -> bool:
    return isinstance(value, str | os.PathLike | Mapping) or hasattr(type(value), "columns")


def _width(value: Any) -> int:
    if isinstance(value, list | tuple):
        has_rows = value and isinstance(value[0], list | tuple | np.ndarray) and getattr(value[0], "ndim", True)
        return len(value[0]) if has_rows else 1
    shape = getattr(value, "shape", ())
    return int(np.prod(shape[1:])) if len(shape) else 0


def _vector(value: Any, role: str) -> Any:
    if _width(value) > 1 or isinstance(value, Mapping):
        raise InputError(
            f"'{role}' has several columns. Give one value per row, and class probabilities as proba=. "
            "Several outputs or labels need an actual for each: repeat --actual, in the order of the predictions."
        )
    if hasattr(value, "detach"):  # a PyTorch tensor
        value = value.detach().cpu().numpy()
    if _is_table(value):
        return to_frame(value, role).to_series()
    return np.ravel(value) if len(getattr(value, "shape", ())) > 1 else value


def _frame(table: Any, given: Mapping[str, Any]) -> pl.DataFrame:
    if isinstance(table, str | os.PathLike):
        reading = {name: given.get(name) for name in ("sheet", "decimal", "date_order", "encoding")}
        return read_frame(table, Options.of(reading))
    return to_frame(table, _NAME)


def _history(history: Any, options: Options) -> pl.DataFrame:
    if _is_table(history):
        return _frame(history, options.given())
    if options.series:
        raise InputError(f"The history of several series must be a table, with the column '{options.series}'.")
    columns = {next(iter(options.actual_columns), "actual"): _vector(history, "history")}
    if options.time:
        if not hasattr(history, "iloc") or type(history.index).__name__ == "RangeIndex":
            raise InputError(f"With time=, the history needs times too. Give a table with the column '{options.time}'.")
        columns[options.time] = history.index.to_series()
    return from_columns(columns.items(), "the history")
