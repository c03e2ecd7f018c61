"""Puts a report's files on a run, so that a folder holds one writer's files and a complete one never changes.

MLflow has no locks or transactions. A writer first sets a tag naming the report and its bytes, and then reads the
tags. Of two writers with different bytes at least one sees the other's tag, and moves to a folder named after its
own bytes. report.json goes last, and marks a folder complete.
"""

import hashlib
import posixpath
from collections.abc import Collection, Mapping
from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.errors import InputError
from reporter.record import RECORD_FILE, decode
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.reports import read_files
from reporter.tracking.tagging import despite_race

Files = Mapping[str, bytes]


def complete_copies(artifacts: Artifacts, report_id: str) -> dict[str, Files]:
    """The folders that hold this report, in order of name, with their files."""
    folders = sorted(entry.path for entry in artifacts.list(tags.REPORTS_FOLDER) if entry.is_dir)
    copies = {
        folder: read_files(artifacts, folder) for folder in folders if posixpath.basename(folder).startswith(report_id)
    }
    return {folder: files for folder, files in copies.items() if _is_complete(files, report_id)}


def first_with(copies: Mapping[str, Files], names: Collection[str]) -> tuple[str, Files] | None:
    return next(((folder, files) for folder, files in copies.items() if set(names) <= files.keys()), None)


def upload(client: MlflowClient, run: Run, report_id: str, files: Files) -> tuple[str, Files]:
    """The folder that holds the report, and its files: these, or those of a writer who finished first."""
    run_id, artifacts = run.info.run_id, Artifacts.of(client, run)
    digest = hashlib.sha256(b"".join(hashlib.sha256(files[name]).digest() for name in sorted(files))).hexdigest()[:8]
    claim = f"{tags.UPLOAD}{report_id}.{digest}"
    despite_race(lambda: client.set_tag(run_id, claim, "started", synchronous=True))
    rivals = set(claims(client.get_run(run_id), report_id)) - {claim}
    # Claims are dropped once a folder is complete, so the folders are read after them.
    copies = complete_copies(artifacts, report_id)
    if finished := first_with(copies, files):
        return finished
    folder = f"{tags.REPORTS_FOLDER}/{report_id}"
    if rivals or folder in copies:
        folder = f"{folder}-{digest}"
    for name in sorted(files, key=lambda name: name == RECORD_FILE):
        artifacts.write(f"{folder}/{name}", files[name])
    return folder, files


def claims(run: Run, report_id: str) -> list[str]:
    return [key for key in run.data.tags if key.startswith(f"{tags.UPLOAD}{report_id}.")]


def _is_complete(files: Files, report_id: str) -> bool:
    """Some stores keep half a file when its upload is cut short."""
    with suppress(KeyError, InputError):
        return decode(files[RECORD_FILE], RECORD_FILE).id == report_id
    return False
