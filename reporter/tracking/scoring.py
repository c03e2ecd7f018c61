"""--predict-on and --rescore: loads a model through MLflow, which runs its code, and scores a table."""

import logging
import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
import polars as pl
from mlflow import MlflowClient, MlflowException

from reporter.data.build.from_arrays import prepare_table
from reporter.data.build.probe import read_frame
from reporter.data.io.frames import to_frame
from reporter.data.personal import declared_columns
from reporter.errors import InputError
from reporter.model_outputs import (
    ModelKind,
    as_keywords,
    as_spelt_in,
    estimator_of,
    input_names,
    kind_of,
    library_of,
    predict,
    unwrapped,
)
from reporter.options import Options
from reporter.predictions_file import write_table
from reporter.progress import working
from reporter.record.manifest import hash_files
from reporter.record.tracked import Importances
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.categories import with_categories
from reporter.tracking.errors import reason
from reporter.tracking.logged_threshold import logged_threshold
from reporter.tracking.model_code import own_modules
from reporter.tracking.model_files import download_model
from reporter.tracking.shuffling import shuffled_importances, suits_shuffling
from reporter.tracking.source import TrackedSource
from reporter.tracking.uris import Target

log = logging.getLogger(__name__)
NOT_FEATURES = ("actual", "weight", "id", "split", "fold", "benchmark")


class MissingInputsError(InputError):
    def __init__(self, columns: list[str]) -> None:
        self.missing = f"columns that the model needs: {', '.join(columns[:20])}" if columns else "the model's inputs"
        super().__init__(f"The table lacks {self.missing}. Add them.")


class Scored(NamedTuple):
    # As `model_outputs.predict` gives them.
    outputs: dict[str, Any]
    # The column of the actuals, where that is evident.
    actual: str | tuple[str, ...] | None
    # A classifier's decision function, if it was asked for.
    margin: Any
    kind: ModelKind


@working("Loading the model")
def run_model(
    folder: Path, frame: pl.DataFrame, options: Options, target: Target, table: str | None, *, margin: bool = False
) -> Scored:
    """Loads the model in the folder, which runs its code."""
    log.info("Loading the model of %s", target.origin.name)
    try:
        with _loaded(folder, frame, options) as (model, inputs, actual):
            raw = unwrapped(model)
            outputs, has_margin = predict(model, inputs), margin and hasattr(raw, "decision_function")
            return Scored(outputs, actual, raw.decision_function(inputs) if has_margin else None, kind_of(model))
    except InputError:
        raise
    except Exception as error:  # the model's own code can raise anything
        raise InputError(
            f"The model of {target} could not score {table or 'the table'}: {_own_error(error)}\n"
            "Check that the table has the model's columns, and that the model's libraries are installed."
        ) from None


def score(
    client: MlflowClient, target: Target, data: Source, options: Options, into: Path, gated: Collection[str] = ()
) -> Source:
    frame, folder = read_frame(data.table, options), download_model(client, target, into)
    # Of the very copy that predicts, and before loading leaves anything in it.
    origin = msgspec.structs.replace(target.origin, model_files=hash_files(folder) if target.model_uri else None)
    cut = logged_threshold(client, target, into / "logged")
    on_margin = cut is not None and not cut.on_probabilities
    outputs, actual, margin, kind = run_model(folder, frame, options, target, data.file, margin=on_margin)
    outputs = as_keywords(kind, cut.applied(outputs, margin) if cut else outputs, options)
    scored = prepare_table(frame, outputs | {"actual": actual}, declared_columns(options) | set(gated))
    table = into / "scored.parquet"
    digest = write_table(scored.frame, table, scored.metadata())
    table = table.rename(into / f"scored-{digest[:16]}.parquet")
    file = f"{tags.DATA_FOLDER}/{table.name}"
    can_shuffle = isinstance(actual, str) and suits_shuffling(options)
    shuffle = partial(_importances, folder, data, options) if can_shuffle else None
    return TrackedSource(table, origin, file, scored.options, target=target, unlogged=True, shuffle=shuffle)


def _importances(folder: Path, data: Source, options: Options) -> Importances | None:
    """Loads the model again, so that a comparison need not keep all its models in memory."""
    frame = read_frame(data.table, options)
    with _loaded(folder, frame, options) as (model, inputs, actual):
        return shuffled_importances(model, inputs, frame[actual or ""].to_numpy(), options)


@contextmanager
def _loaded(folder: Path, frame: pl.DataFrame, options: Options) -> Iterator[tuple[Any, Any, Any]]:
    """The model, its inputs, and the column of the actuals."""
    import mlflow.pyfunc

    with own_modules(folder):
        model = mlflow.pyfunc.load_model(str(folder))
        columns, actual = _columns(model, frame.columns, options)
        yield model, _typed(model, frame.select(columns).to_pandas()), actual


def _columns(model: Any, columns: list[str], options: Options) -> tuple[list[str], str | tuple[str, ...] | None]:
    """The model's inputs, and the actuals if they are the only other column."""
    schema = model.metadata.get_input_schema()
    if schema and schema.has_input_names():
        inputs = [each.name for each in schema.inputs if each.name in columns or getattr(each, "required", True)]
    else:
        inputs = as_spelt_in(columns, input_names(estimator_of(model)))
    if missing := [name for name in inputs if name not in columns]:
        raise MissingInputsError(missing)
    if not inputs and not options.actual and not options.actuals:
        raise InputError("The model does not name its inputs. Give --actual, and the other columns will be its inputs.")
    chosen = (getattr(options, role) for role in NOT_FEATURES)
    named = {name for each in chosen for name in (each if isinstance(each, tuple) else [each])}
    inputs = inputs or [name for name in columns if name not in named]
    if not inputs:
        raise MissingInputsError([])
    others = [name for name in columns if name not in inputs and name not in named]
    is_evident = len(others) == 1 and not options.actuals and not re.search(r"(^|[_ ])id$", others[0].lower())
    return inputs, options.actual or (others[0] if is_evident else None)


def _typed(model: Any, inputs: Any) -> Any:
    schema = model.metadata.get_input_schema()
    if library_of(estimator := estimator_of(model)):
        inputs = with_categories(estimator, inputs)
    elif schema and schema.is_tensor_spec():
        inputs = inputs.to_numpy(schema.numpy_types()[0]) if not schema.has_input_names() else inputs
    elif schema:
        # A text file does not say whether 3 is an integer, nor how wide, and MLflow will not convert it.
        for name, kind in zip(inputs.columns, schema.inputs, strict=False):
            wanted = kind.type.to_numpy() if hasattr(kind.type, "to_numpy") else np.dtype(object)
            if wanted.kind == "f" or (wanted.kind == "i" and inputs[name].dtype.kind == "i"):
                inputs[name] = inputs[name].astype(wanted)
    return inputs


def _own_error(error: BaseException) -> str:
    """MLflow wraps the model's error in one of its own, which begins with the table's values."""
    while isinstance(error, MlflowException) and (cause := error.__cause__ or error.__context__):
        error = cause
    return reason(error)


def picked(output: Any, column: str | None) -> Any:
    """One of a model's several outputs."""
    is_records = isinstance(output, list) and output and isinstance(output[0], dict)
    if column and (is_records or isinstance(output, dict) or hasattr(output, "columns")):
        frame = to_frame(output, "the model's output")
        if column not in frame.columns and frame.width > 1:
            raise InputError(f"The model's output has no column '{column}'. It has {', '.join(frame.columns[:20])}.")
        return frame[column] if column in frame.columns else frame.to_series()
    return output
