"""Reads and stores a run's sign-offs, which lie in reports/ID/signoffs/."""

import posixpath
from typing import Any

import msgspec
from mlflow import MlflowClient
from mlflow.entities import FileInfo

from reporter.signoff.chain import SIGNATURE, STATEMENT, Stored
from reporter.signoff.statement import ModelRef
from reporter.signoff.verification import LoggedReport, Verification
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.registry import aliased
from reporter.tracking.reports import latest_folder, read_files
from reporter.tracking.tagging import model_state, tag_model, tag_run
from reporter.tracking.uris import Target

# Far above any statement that `sign` makes.
_MOST_BYTES = 20_000_000


def read_report(client: MlflowClient, target: Target) -> LoggedReport:
    folder = latest_folder(target)
    assert target.run is not None
    model = (
        ModelRef(**msgspec.structs.asdict(target.origin.model)) if target.model_uri and target.origin.model else None
    )
    files = read_files(_artifacts(client, target), folder)
    return LoggedReport(target.run.info.run_id, posixpath.basename(folder), model, files)


def read_statements(client: MlflowClient, target: Target) -> list[Stored]:
    """Those of every report of the run, wherever its tags point."""
    artifacts, found = _artifacts(client, target), []
    for report in sorted(posixpath.basename(each.path) for each in artifacts.list(tags.REPORTS_FOLDER) if each.is_dir):
        entries = {posixpath.basename(each.path): each for each in artifacts.list(_folder(report)) if not each.is_dir}
        for file in sorted(name for name in entries if name.endswith(STATEMENT) and not name.startswith(".")):
            name = file.removesuffix(STATEMENT)
            # A listing is no snapshot: it may show a statement and miss the signature stored just before it.
            signature = entries.get(name + SIGNATURE) or artifacts.entry(f"{_folder(report)}/{name}{SIGNATURE}")
            # Azure ML, which gives no sizes, lists a file before it is sent, and for ever if it never is.
            if (content := _read(artifacts, entries[file])) or entries[file].file_size is not None:
                found.append(Stored(report, name, content, _read(artifacts, signature)))
    return found


def store_statement(client: MlflowClient, target: Target, stored: Stored) -> None:
    """The signature goes first, so that a sign-off that is cut short leaves no unsigned statement."""
    store_file(client, target, stored.report, stored.name + SIGNATURE, stored.signature)
    store_file(client, target, stored.report, stored.name + STATEMENT, stored.content)


def store_file(client: MlflowClient, target: Target, report: str, name: str, content: bytes) -> None:
    _artifacts(client, target).write(f"{_folder(report)}/{name}", content)


def show_status(client: MlflowClient, target: Target, state: Verification) -> None:
    """On the model that the target names, or else on its run."""
    wanted = {tags.EXPIRES: state.expires.isoformat() if state.expires else None, tags.SIGNOFF: state.status}
    if target.model_uri:
        tag_model(client, target, wanted)
    elif target.run:
        tag_run(client, target.run, wanted)


def pin_report(client: MlflowClient, target: Target, report: LoggedReport) -> None:
    """A model without a report of its own has its run's latest, and the watcher would give it another."""
    own = {tags.VERDICT: report.record.verdict, tags.EXAMINED: model_state(str(target))}
    if tags.REPORT not in target.model_tags:
        own[tags.REPORT] = f"{tags.REPORTS_FOLDER}/{report.id}"
    tag_model(client, target, own)


def alias_holder(client: MlflowClient, name: str, alias: str) -> Any:
    """The version that has the alias, if any."""
    version = aliased(client, client.get_registered_model(name), alias)
    return version and client.get_model_version(name, str(version))


def move_alias(client: MlflowClient, target: Target, alias: str) -> None:
    client.set_registered_model_alias(target.version.name, alias, target.version.version)


def _artifacts(client: MlflowClient, target: Target) -> Artifacts:
    assert target.run is not None
    return Artifacts.of(client, target.run)


def _folder(report: str) -> str:
    return f"{tags.REPORTS_FOLDER}/{report}/signoffs"


def _read(artifacts: Artifacts, entry: FileInfo | None) -> bytes:
    return artifacts.read(entry.path) if entry and (entry.file_size or 0) <= _MOST_BYTES else b""
