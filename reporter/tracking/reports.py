"""Reads the reports that were logged."""

import posixpath

from mlflow import MlflowClient

from reporter.errors import InputError
from reporter.record import RECORD_FILE
from reporter.result import FILES
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.uris import Target


def latest_folder(target: Target) -> str:
    """The folder, among the run's artifacts, of the report that the source named; else of the latest."""
    if target.path and target.path.startswith(f"{tags.REPORTS_FOLDER}/"):
        return "/".join(target.path.split("/")[:2])
    folder = target.run and (target.model_tags.get(tags.REPORT) or target.run.data.tags.get(tags.REPORT))
    if not folder:
        raise InputError(f"{target} has no report. Make one with `reporter report`.")
    if posixpath.dirname(folder) != tags.REPORTS_FOLDER or posixpath.basename(folder).startswith("."):
        raise InputError(f"The {tags.REPORT} tag of {target} names no report. Run `reporter report` again.")
    return folder


def read_files(artifacts: Artifacts, folder: str) -> dict[str, bytes]:
    """Whichever of report.json, report.html and report.pdf the folder has."""
    names = {posixpath.basename(entry.path) for entry in artifacts.list(folder) if not entry.is_dir}
    return {name: artifacts.read(f"{folder}/{name}") for name in FILES.values() if name in names}


def load_record(client: MlflowClient, target: Target) -> tuple[str, bytes]:
    """The URI of the report's folder, and its report.json."""
    folder = latest_folder(target)
    assert target.run is not None
    artifacts, path = Artifacts.of(client, target.run), f"{folder}/{RECORD_FILE}"
    if artifacts.entry(path) is None:
        raise InputError(f"{target} has lost {path}. Run `reporter report` again.")
    return f"runs:/{target.run.info.run_id}/{folder}", artifacts.read(path)
