"""Fetches the predictions of a run or a model."""

import logging
import posixpath
import re
from pathlib import Path

import msgspec
from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.errors import InputError, suggest
from reporter.options import Options, flag
from reporter.predictions_file import read_metadata
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.discovery import find_predictions
from reporter.tracking.errors import NoArtifactError
from reporter.tracking.source import TrackedSource
from reporter.tracking.uris import Target, logged_models, model_outputs

log = logging.getLogger(__name__)


def fetch(client: MlflowClient, target: Target, options: Options, into: Path) -> Source:
    """Download into an empty folder. A model's own files are tried before those of its run."""
    if path := (target.path or options.artifact or "").strip("/"):
        return _named(client, target, tags.PREDICTIONS_FILE if path == tags.DATA_FOLDER else path, options, into)
    failure = NoArtifactError(f"{target} has no run here, and no predictions. Score a table with --predict-on DATA.")
    if target.location is not None:
        try:
            return _found(Artifacts(client, target.location), target, options, into / "model")
        except NoArtifactError:
            pass
    if target.run is None:
        raise failure
    artifacts = Artifacts.of(client, target.run)
    if tags.PREDICTIONS in target.run.data.tags and not artifacts.entry(tags.PREDICTIONS_FILE):
        raise InputError(f"{target} has lost {tags.PREDICTIONS_FILE}. {artifacts.absence() or 'Log them again.'}")
    source = _found(artifacts, target, options, into)
    _check_whose(client, target, source)
    return source


def fetch_table(client: MlflowClient, target: Target, option: str, options: Options, into: Path) -> Source:
    """A table for an option such as --history: the artifact named, or what `log_predictions` stored."""
    source = fetch(client, target, msgspec.structs.replace(options, artifact=None), into)
    if target.path or option in ("actuals", "reference"):
        return source
    if option in source.companions:
        return Source(source.companions[option], source.origin, source.companions[option].name)
    raise InputError(f"{flag(option)} needs a table, and {target} is not one. Give a file, or runs:/ID/PATH.")


def _found(artifacts: Artifacts, target: Target, options: Options, into: Path) -> Source:
    if artifacts.entry(tags.PREDICTIONS_FILE):
        return _source(artifacts, target, tags.PREDICTIONS_FILE, artifacts.download(tags.PREDICTIONS_FILE, into))
    return _source(artifacts, target, *find_predictions(artifacts, str(target), options, into))


def _named(client: MlflowClient, target: Target, path: str, options: Options, into: Path) -> Source:
    places = [Artifacts(client, target.location)] if target.location else []
    places += [Artifacts.of(client, target.run)] if target.run else []
    beside: list[str] = []
    for artifacts in places:
        entry = artifacts.entry(path)
        if entry and not entry.is_dir:
            return _source(artifacts, target, path, artifacts.download(path, into))
        if entry or path == ".":
            owner = f"{target}, in {path},"
            return _source(
                artifacts, target, *find_predictions(artifacts, owner, options, into, (entry and path) or "")
            )
        beside += [other.path for other in artifacts.list(posixpath.dirname(path))]
    raise InputError(f"{target} has no artifact '{path}'.{suggest(path, beside) or ' Check the path.'}")


def _source(artifacts: Artifacts, target: Target, path: str, copy: Path) -> Source:
    log.info("Reading %s of %s", path, target.origin.name)
    metadata, companions = read_metadata(copy), {}
    if metadata.history:
        history = posixpath.join(posixpath.dirname(path), metadata.history)
        companions["history"] = artifacts.download(history, copy.parent)
    return TrackedSource(copy, target.origin, path, metadata.options, companions, target=target)


def _check_whose(client: MlflowClient, target: Target, source: Source) -> None:
    """A run's predictions speak for one of its models only if it logged no other."""
    if target.model_uri is None or target.run is None:
        return
    outputs = [(model.name, step) for model, step in logged_models(client, target.run)]
    if target.location and target.logged_model is None:  # deleted, but for this version
        outputs.append((target.origin.name, 0))
    if len(outputs) < len(model_outputs(target.run)):
        log.warning("The run also logged a model that is deleted. %s is taken to be from %s.", source.file, target)
    # Autologging stores a search's best estimator beside the search itself; they predict alike.
    models = {model for model in outputs or mlflow_2_models(target.run) if model[0] != "best_estimator"}
    if len(models) > 1:
        names = ", ".join(sorted({name for name, _ in models}))
        raise InputError(
            f"The run of {target} logged {len(models)} models ({names}), and {source.file} could be from any of them.\n"
            f"If it is from this one, add --artifact {source.file}; otherwise score a table with --predict-on DATA."
        )


def mlflow_2_models(run: Run) -> list[tuple[str, int]]:
    """A long history is cut short, and is then no longer JSON."""
    history = run.data.tags.get("mlflow.log-model.history", "")
    return [(path, 0) for path in re.findall(r'"artifact_path": "([^"]*)"', history)]
