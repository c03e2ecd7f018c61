"""Stores predictions on a run."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import mlflow
import polars as pl
from mlflow import MlflowClient

from reporter.config import load_config
from reporter.data.build.from_arrays import PreparedTable
from reporter.errors import InputError
from reporter.options import Options
from reporter.predictions_file import file_digest, write_table
from reporter.redact import mask_cells
from reporter.source import Source, local_source
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.client import connect, current_run_id
from reporter.tracking.errors import reason
from reporter.tracking.tagging import predictions_state, require_active, tag_run
from reporter.tracking.uris import Target, get_run


class Destination(NamedTuple):
    run_id: str
    tracking_uri: str
    # False for a run that is only the last to have ended, whose predictions may be another model's.
    may_replace: bool


def destination(run_id: str | None, tracking_uri: Any, config: Any = None) -> Destination:
    active = mlflow.active_run()
    if run_id is not None and not (active and active.info.run_id == run_id):
        tracking_uri = tracking_uri or load_config(config).options.tracking_uri
    return Destination(run_id or current_run_id(), tracking_uri or mlflow.get_tracking_uri(), bool(run_id or active))


def store(where: Destination, prepared: PreparedTable, folder: Path) -> Source:
    """Uploads the predictions by way of the folder, and returns them as a local file."""
    files, digest = write_predictions(prepared, folder)
    with connect(Options(tracking_uri=where.tracking_uri)) as client:
        run = get_run(client, where.run_id)
        require_active(run)
        artifacts, before = Artifacts.of(client, run), run.data.tags.get(tags.PREDICTIONS, digest)
        if before != digest and not where.may_replace:
            raise InputError(
                f"No run is active, and the last one, {where.run_id}, has other predictions. "
                "Call this inside mlflow.start_run(), or give run_id= to replace them."
            )
        if before != digest and run.data.tags.get(tags.EXAMINED) == predictions_state(run):
            _keep_reported(artifacts, before, folder / "before")
        for file in files:
            artifacts.upload(file, tags.DATA_FOLDER)
        tag_run(client, run, {tags.PREDICTIONS: digest})
    return local_source(files[-1])


def _keep_reported(artifacts: Artifacts, digest: str, into: Path) -> None:
    """A report by the first release kept no copy of its predictions."""
    if not artifacts.entry(tags.kept_predictions(digest)) and artifacts.entry(tags.PREDICTIONS_FILE):
        copy = artifacts.download(tags.PREDICTIONS_FILE, into)
        artifacts.keep(copy, tags.kept_predictions(file_digest(copy)))


def was_superseded(client: MlflowClient, target: Target, path: str | None, digest: str) -> bool:
    """Whether the predictions now at the path, which have this digest, leave an earlier report's as they were.

    They do if they came with a report of their own. For a model it is enough that they were logged in the usual way.
    """
    if path != tags.PREDICTIONS_FILE or target.run is None:
        return False
    if target.model_uri and target.run.data.tags.get(tags.PREDICTIONS) == digest:
        return True
    return Artifacts.of(client, target.run).entry(tags.kept_predictions(digest)) is not None


def store_apart(where: Destination, tables: Mapping[str, pl.DataFrame], folder: Path) -> str:
    """Uploads tables that could not be paired, and returns their folder's URI."""
    files = [folder / f"{name}.parquet" for name in tables]
    digests = "".join(write_table(frame, file) for frame, file in zip(tables.values(), files, strict=True))
    path = f"{tags.DATA_FOLDER}/unpaired-{hashlib.sha256(digests.encode()).hexdigest()[:8]}"
    with connect(Options(tracking_uri=where.tracking_uri)) as client:
        artifacts = Artifacts.of(client, get_run(client, where.run_id))
        for file in files:
            artifacts.upload(file, path)
    return f"runs:/{where.run_id}/{path}"


def tag_failure(where: Destination, error: BaseException) -> None:
    with connect(Options(tracking_uri=where.tracking_uri)) as client:
        client.set_tag(where.run_id, tags.ERROR, mask_cells(reason(error)), synchronous=True)


def write_predictions(prepared: PreparedTable, folder: Path) -> tuple[list[Path], str]:
    """The files, with the predictions last since they name the history, and the predictions' digest."""
    files, metadata = [], prepared.metadata()
    if prepared.history is not None:
        metadata.history = f"history-{write_table(prepared.history, folder / 'history.parquet')[:16]}.parquet"
        files.append((folder / "history.parquet").replace(folder / metadata.history))
    files.append(folder / Path(tags.PREDICTIONS_FILE).name)
    return files, write_table(prepared.frame, files[-1], metadata)
