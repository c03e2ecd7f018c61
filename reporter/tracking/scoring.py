"""--predict-on: loads a model through MLflow, which runs its code, and scores a table."""

import logging
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from mlflow import MlflowClient

from reporter.data.build.from_arrays import prepare_table
from reporter.data.build.probe import read_frame
from reporter.data.io.frames import to_frame
from reporter.data.personal import declared_columns
from reporter.errors import InputError
from reporter.options import Options
from reporter.predictions_file import write_table
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.errors import reason
from reporter.tracking.source import TrackedSource
from reporter.tracking.uris import Target, model_outputs, resolve

log = logging.getLogger(__name__)
_NOT_FEATURES = ("actual", "weight", "id", "split", "fold", "benchmark")


def score(
    client: MlflowClient, target: Target, data: Source, options: Options, into: Path, gated: Collection[str] = ()
) -> Source:
    import mlflow.pyfunc

    frame = read_frame(data.table, options)
    artifacts, path = _locate(client, target)
    log.info("Loading the model of %s", target.origin.name)
    folder = artifacts.download(path, into)
    try:
        model = mlflow.pyfunc.load_model(str(folder))
        inputs, actual = _columns(model, frame.columns, options)
        outputs = predict(model, _typed(model, frame.select(inputs).to_pandas()))
    except InputError:
        raise
    except Exception as error:  # the model's own code can raise anything
        raise InputError(
            f"The model of {target} could not score {data.file or 'the table'}: {reason(error)[:400]}\n"
            "Check that the table has the model's columns, and that the model's libraries are installed."
        ) from None
    scored = prepare_table(frame, outputs | {"actual": actual}, declared_columns(options) | set(gated))
    table = into / "scored.parquet"
    digest = write_table(scored.frame, table, scored.metadata())
    table = table.rename(into / f"scored-{digest[:16]}.parquet")
    file = f"{tags.DATA_FOLDER}/{table.name}"
    return TrackedSource(table, target.origin, file, scored.options, target=target, unlogged=True)


def _locate(client: MlflowClient, target: Target) -> tuple[Artifacts, str]:
    """Where the model's files are."""
    if target.logged_model is not None:
        return Artifacts(client, target.logged_model.artifact_location), ""
    if target.version is not None:
        location = client.get_model_version_download_uri(target.version.name, target.version.version)
        if location.startswith("runs:/"):
            return _locate(client, resolve(client, location))
        return Artifacts(client, location), ""
    return _in_run(client, target)


def _in_run(client: MlflowClient, target: Target) -> tuple[Artifacts, str]:
    assert target.run is not None
    own = Artifacts.of(client, target.run)
    folders = [target.path] if target.path else [entry.path for entry in own.list() if entry.is_dir]
    run_uri = f"runs:/{target.run.info.run_id}"
    models = {f"{run_uri}/{folder}": (own, folder) for folder in folders if own.entry(f"{folder}/MLmodel")}
    for output in () if target.path else model_outputs(target.run):
        logged = client.get_logged_model(output.model_id)
        models[f"models:/{logged.model_id} ({logged.name})"] = Artifacts(client, logged.artifact_location), ""
    if not models:
        raise InputError(f"{target} has no model to load. Give a source such as models:/NAME/VERSION.")
    if len(models) > 1:
        raise InputError(f"{target} has several models: {', '.join(models)}. Give one as the source.")
    return next(iter(models.values()))


def _columns(model: Any, columns: list[str], options: Options) -> tuple[list[str], str | None]:
    """The model's inputs, and the actuals if they are the only other column."""
    schema = model.metadata.get_input_schema()
    if schema and schema.has_input_names():
        inputs = [each.name for each in schema.inputs if each.name in columns or getattr(each, "required", True)]
    else:
        inputs = list(getattr(_raw(model), "feature_names_in_", ()))
    if missing := [name for name in inputs if name not in columns]:
        raise InputError(f"The table lacks columns that the model needs: {', '.join(missing[:20])}. Add them.")
    if not inputs and not options.actual and not options.actuals:
        raise InputError("The model does not name its inputs. Give --actual, and the other columns will be its inputs.")
    chosen = (getattr(options, role) for role in _NOT_FEATURES)
    named = {name for each in chosen for name in (each if isinstance(each, tuple) else [each])}
    inputs = inputs or [name for name in columns if name not in named]
    others = [name for name in columns if name not in inputs and name not in named]
    is_evident = len(others) == 1 and not options.actuals and not re.search(r"(^|[_ ])id$", others[0].lower())
    return inputs, options.actual or (others[0] if is_evident else None)


def _typed(model: Any, inputs: Any) -> Any:
    schema = model.metadata.get_input_schema()
    if schema and schema.is_tensor_spec():
        inputs = inputs.to_numpy(schema.numpy_types()[0]) if not schema.has_input_names() else inputs
    elif schema:
        # A text file does not say whether 3 is an integer, nor how wide, and MLflow will not convert it.
        for name, kind in zip(inputs.columns, schema.inputs, strict=False):
            wanted = kind.type.to_numpy() if hasattr(kind.type, "to_numpy") else np.dtype(object)
            if wanted.kind == "f" or (wanted.kind == "i" and inputs[name].dtype.kind == "i"):
                inputs[name] = inputs[name].astype(wanted)
    return inputs


def predict(model: Any, inputs: Any, column: str | None = None) -> dict[str, Any]:
    """Keywords for `log_predictions`, with the probabilities where the model has them. `column` picks an output."""
    outputs, raw = {"predicted": _picked(model.predict(inputs), column)}, _raw(model)
    if hasattr(raw, "predict_proba") and hasattr(raw, "classes_"):
        outputs |= {"proba": raw.predict_proba(inputs), "labels": raw.classes_}
        if np.ndim(outputs["predicted"]) > 1:  # the model was logged to give its probabilities
            outputs["predicted"] = raw.predict(inputs)
    return outputs


def _picked(output: Any, column: str | None) -> Any:
    is_records = isinstance(output, list) and output and isinstance(output[0], dict)
    if column and (is_records or isinstance(output, dict) or hasattr(output, "columns")):
        frame = to_frame(output, "the model's output")
        if column not in frame.columns and frame.width > 1:
            raise InputError(f"The model's output has no column '{column}'. It has {', '.join(frame.columns[:20])}.")
        return frame[column] if column in frame.columns else frame.to_series()
    return output


def _raw(model: Any) -> Any:
    try:
        return model.get_raw_model()
    except (NotImplementedError, AttributeError):
        return None
