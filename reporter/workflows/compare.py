"""Logs a comparison as a run of its own, linked both ways to the runs compared."""

import logging
from collections.abc import Iterator, Sequence

from mlflow import MlflowClient

from reporter.result import Report
from reporter.source import Source
from reporter.tracking import tags
from reporter.tracking.client import check_store
from reporter.tracking.errors import NoArtifactError, RefusedError, explained
from reporter.tracking.experiments import FINISHED, each_run, find_experiment
from reporter.tracking.managed_runs import experiment_for, is_own, own_run
from reporter.tracking.publishing import publish
from reporter.tracking.tagging import tag_run
from reporter.tracking.uris import run_target
from reporter.workflows.session import Job

log = logging.getLogger(__name__)


def experiment_predictions(job: Job, name: str, run_filter: str | None, had: Sequence[Source]) -> Iterator[Source]:
    """Those of the experiment's finished runs, oldest first, but for runs that are already among the sources."""
    client, known = job.client(), {source.origin.run_id for source in had}
    for run in each_run(client, [find_experiment(client, name).experiment_id], FINISHED, run_filter):
        if run.info.run_id not in known and not is_own(run):
            try:
                yield job.fetch(run_target(client, run))
            except NoArtifactError:
                log.info("Leaving out %s, which has no predictions", run.info.run_name)


def publish_comparison(client: MlflowClient, report: Report, sources: Sequence[Source]) -> None:
    """The new run joins the experiment of the first source that is in MLflow."""
    check_store(client.tracking_uri)
    targets = [source.target for source in sources if source.target]
    runs = {target.run.info.run_id: target.run for target in targets if target.run}
    links = [f"- [{key}](#/experiments/{run.info.experiment_id}/runs/{key})" for key, run in runs.items()]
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
