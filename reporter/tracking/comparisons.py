"""Logs a comparison as a run of its own, linked both ways to the runs compared."""

import logging
from collections.abc import Sequence

from mlflow import MlflowClient

from reporter.result import Report
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.client import check_store
from reporter.tracking.errors import RefusedError, explained
from reporter.tracking.managed_runs import experiment_for, own_run
from reporter.tracking.publishing import publish
from reporter.tracking.source import TrackedSource
from reporter.tracking.tagging import tag_run
from reporter.tracking.uris import run_page

log = logging.getLogger(__name__)


def publish_comparison(client: MlflowClient, report: Report, sources: Sequence[Source]) -> None:
    """The new run joins the experiment of the first source that is in MLflow."""
    check_store(client.tracking_uri)
    targets = [source.target for source in sources if isinstance(source, TrackedSource)]
    runs = {target.run.info.run_id: target.run for target in targets if target.run}
    links = [f"- [{key}]({run_page(run)})" for key, run in runs.items()]
    about = {tags.COMPARED: ",".join(runs), "mlflow.note.content": "\n".join(["Compares these runs:\n", *links])}
    own = own_run(client, experiment_for(client, targets[0]), _name(report), tags.COMPARISON, report.record.id, **about)
    _, failure = publish(client, own, report, {})
    for run in runs.values():
        try:
            with explained(client.tracking_uri):
                if run.info.lifecycle_stage == "active":
                    tag_run(client, run, {tags.COMPARED_IN: own.info.run_id})
        except RefusedError:
            log.warning("Run %s is read-only, so it has no link to the comparison", run.info.run_id)
    if failure:
        raise failure


def _name(report: Report) -> str:
    names = list(report.record.models)
    return f"Comparison of {' and '.join(names) if len(names) == 2 else f'{len(names)} models'}"[:200]
