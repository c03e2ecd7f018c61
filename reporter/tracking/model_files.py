"""Finds, hashes and downloads the files that MLflow would load for a model. None of them is run here."""

import logging
import posixpath
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple
from urllib.parse import urlsplit

from mlflow import MlflowClient

from reporter.errors import InputError
from reporter.progress import counted, working
from reporter.record.manifest import NOT_THE_MODELS, hash_files, source_of
from reporter.redact import without_credentials
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.errors import NoArtifactError, explained
from reporter.tracking.mlflow_internals import is_local, local_path
from reporter.tracking.registry import files_of
from reporter.tracking.uris import Target, get_run, logged_models

log = logging.getLogger(__name__)
MOST_FILES = 20_000
SMALL_BYTES = 2_000_000


class _Place(NamedTuple):
    location: str
    # A folder or a file within it.
    path: str = ""


def read_manifest(client: MlflowClient, target: Target) -> dict[str, str]:
    """Local files are hashed where they lie; others are downloaded one at a time, since MLflow cannot stream."""
    log.info("Hashing the files of %s", target.origin.name)
    manifest: dict[str, str] = {}
    for place in _places(client, target):
        with explained(place.location, OSError):
            manifest |= _hash_local(place, target) if is_local(place.location) else _hash_remote(client, place)
    _check_count(len(manifest))
    return dict(sorted(manifest.items()))


def download_model(client: MlflowClient, target: Target, into: Path) -> Path:
    """The folder of a copy, which no later upload can change."""
    folder = into / "model"
    for number, place in enumerate(_places(client, target)):
        artifacts = Artifacts(client, place.location)
        if artifacts.list(place.path):
            copy = artifacts.download(place.path, into / str(number))
            shutil.copytree(copy, folder, dirs_exist_ok=True, copy_function=shutil.move)
    if not folder.is_dir():
        raise InputError(f"{target} has no model to load. Check its source.")
    return folder


def read_small_files(client: MlflowClient, target: Target, names: Collection[str]) -> dict[str, bytes]:
    """Those of the named files that are at the model's top. None where a run has no model, or several."""
    try:
        places = _places(client, target)
    except InputError:
        return {}
    files = {}
    for place in places:
        artifacts = Artifacts(client, place.location)
        for entry in artifacts.list(place.path):
            name = posixpath.basename(entry.path)
            if name in names and not entry.is_dir and (entry.file_size or 0) <= SMALL_BYTES:
                files[name] = artifacts.read(entry.path)
    return files


def require_model(client: MlflowClient, target: Target) -> None:
    _places(client, target)


def _places(client: MlflowClient, target: Target) -> list[_Place]:
    """Where there are two, MLflow lays the second over the first."""
    if target.model_uri is None:
        return [_only_model(client, target)]
    if target.version is None:
        return [_Place(target.logged_model.artifact_location)]
    location = files_of(client, target.version)
    if not (found := re.fullmatch(r"runs:/+([\w-]+)/*(.*?)/*", location)):
        _check_host(client, target, location)
        return [_Place(location)]
    run, path = get_run(client, found[1]), found[2]
    name, _, within = path.partition("/")
    named = [_Place(model.artifact_location, within) for model, _ in logged_models(client, run) if model.name == name]
    return [_Place(run.info.artifact_uri, path), *named[:1]]


def _check_host(client: MlflowClient, target: Target, location: str) -> None:
    """Anyone may register any address, and MLflow would send it this user's credentials."""
    address = urlsplit(location)
    known = {
        urlsplit(uri).netloc for uri in ("", client.tracking_uri, target.run.info.artifact_uri if target.run else "")
    }
    if address.scheme in ("http", "https", "mlflow-artifacts") and address.netloc not in known:
        raise InputError(
            f"The source of {target}, {without_credentials(location)}, is on another server than its run, "
            "which is not asked for files. Register the model from this server's artifacts."
        )


def _only_model(client: MlflowClient, target: Target) -> _Place:
    assert target.run is not None
    own, location = Artifacts.of(client, target.run), target.run.info.artifact_uri
    folders = [target.path] if target.path else [entry.path for entry in own.list() if entry.is_dir]
    run_uri = f"runs:/{target.run.info.run_id}"
    models = {f"{run_uri}/{folder}": _Place(location, folder) for folder in folders if own.entry(f"{folder}/MLmodel")}
    names = [place.path for place in models.values()]
    for logged, _ in () if target.path else logged_models(client, target.run):
        models[f"models:/{logged.model_id} ({logged.name})"] = _Place(logged.artifact_location)
        names.append(logged.name)
    if sorted(names) == ["best_estimator", "model"]:  # an autologged search, which predicts with its best estimator
        return list(models.values())[names.index("best_estimator")]
    if not models:
        raise NoArtifactError(f"{target} has no model to load. Give a source such as models:/NAME/VERSION.")
    if len(models) > 1:
        raise InputError(f"{target} has several models: {', '.join(models)}. Give one as the source.")
    return next(iter(models.values()))


def _hash_local(place: _Place, target: Target) -> dict[str, str]:
    path = Path(local_path(place.location), place.path)
    if path.exists():
        return hash_files(path)
    # Beside the run's own artifacts a missing folder is an empty one. Elsewhere it may be on another machine.
    home = target.run and Path(local_path(target.run.info.artifact_uri))
    if home and home.is_dir() and path.is_relative_to(home.parent.parent):
        return {}
    raise InputError(f"The folder of {target}, {path}, does not exist here.")


@working("Hashing the model")
def _hash_remote(client: MlflowClient, place: _Place) -> dict[str, str]:
    artifacts = Artifacts(client, place.location)
    paths = {}
    for path in _files(artifacts, place.path):
        paths[path.removeprefix(place.path).lstrip("/")] = path
        _check_count(len(paths))
    if not paths:  # it may be a single file
        parent, name = posixpath.split(posixpath.join(place.location, place.path).rstrip("/"))
        artifacts = Artifacts(client, parent)
        paths = {name: name} if (entry := artifacts.entry(name)) and not entry.is_dir else {}
    manifest: dict[str, str] = {}
    for name, path in counted(paths.items()):
        if not NOT_THE_MODELS.fullmatch(name):
            with TemporaryDirectory(prefix="reporter-") as scratch:
                if source := paths.get(source_of(name)):
                    artifacts.download(source, Path(scratch))
                artifacts.download(path, Path(scratch))
                manifest |= hash_files(Path(scratch, path.removesuffix(name)))
    return manifest


def _files(artifacts: Artifacts, folder: str) -> Iterator[str]:
    for entry in artifacts.list(folder):
        if entry.path.strip("/") not in (folder, "."):
            yield from _files(artifacts, entry.path) if entry.is_dir else [entry.path]


def _check_count(files: int) -> None:
    if files > MOST_FILES:
        raise InputError(f"The model has over {MOST_FILES:,} files, too many for a manifest. Pack them in an archive.")
