"""Logs a report to its run: files, then metrics, then tags. A repeat writes nothing."""

import logging
from collections.abc import Mapping, Sequence

from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.errors import ServiceError
from reporter.predictions_file import file_digest
from reporter.result import FILES, Report, gather
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.artifacts import Artifacts
from reporter.tracking.client import check_store
from reporter.tracking.errors import reason
from reporter.tracking.managed_runs import home_for
from reporter.tracking.run_metrics import changed_metrics
from reporter.tracking.source import TrackedSource
from reporter.tracking.tagging import (
    Tags,
    despite_race,
    drop_tags,
    model_state,
    predictions_state,
    require_active,
    tag_model,
    tag_run,
)
from reporter.tracking.uploading import claims, complete_copies, first_with, upload

log = logging.getLogger(__name__)


def publish_report(client: MlflowClient, report: Report, sources: Sequence[Source]) -> None:
    """The last source is the one reported on."""
    subject = sources[-1]
    assert isinstance(subject, TrackedSource)
    target = subject.target
    check_store(client.tracking_uri)
    run = target.run or home_for(client, target)
    require_active(run)
    keep_predictions(client, run, subject)
    report_tags, failure = publish(client, run, report, {tags.EXAMINED: predictions_state(run)})
    tag_model(client, target, {**_unsigned(target.model_tags, report_tags), tags.EXAMINED: model_state(str(target))})
    if failure:
        raise failure


def publish(client: MlflowClient, run: Run, report: Report, more: Tags) -> tuple[Tags, ServiceError | None]:
    """The tags that mark the report, and why a document is missing from it, if one is."""
    run_id, failure = run.info.run_id, None
    copies = complete_copies(Artifacts.of(client, run), report.record.id)
    if not (logged := first_with(copies, [FILES[kind] for kind in report.formats])):
        files, failure = gather(report.files())
        log.info("Logging the report")
        check_store(client.tracking_uri)
        logged = first_with(copies, files) or upload(client, run, report.record.id, files)
    folder, logged_files = logged
    report.adopt(logged_files, f"runs:/{run_id}/{folder}")

    report_tags = {
        tags.RETRY: None,
        tags.ERROR: reason(failure) if failure else None,
        tags.VERDICT: report.verdict,
        tags.REPORT: folder,
    }

    def mark(run: Run) -> None:
        if metrics := changed_metrics(run, report.record):
            despite_race(lambda: client.log_batch(run_id, metrics=metrics, synchronous=True))
        drop_tags(client, run, claims(run, report.record.id))
        tag_run(client, run, {**more, **_unsigned(run.data.tags, report_tags)})

    mark(client.get_run(run_id))
    # Another report's metrics may have come in between. The one that the tag names has the last word.
    if (run := client.get_run(run_id)).data.tags.get(tags.REPORT) == folder:
        mark(run)
    return report_tags, failure


def _unsigned(present: Mapping[str, str], report_tags: Tags) -> Tags:
    """Approvals were for the report before. A rejection holds for the whole run."""
    stands = present.get(tags.REPORT) == report_tags[tags.REPORT] or present.get(tags.SIGNOFF) == "rejected"
    return report_tags if stands else {tags.SIGNOFF: None, **report_tags}


def keep_predictions(client: MlflowClient, run: Run, source: TrackedSource) -> None:
    """A sign-off checks a report against its predictions: those that --predict-on made, or a later call may replace."""
    if source.unlogged and source.file:
        Artifacts.of(client, run).keep(source.table, source.file)
    elif source.file == tags.PREDICTIONS_FILE:
        Artifacts.of(client, run).keep(source.table, tags.kept_predictions(file_digest(source.table)))
