"""Gathers the predictions of an experiment's runs for a comparison."""

import logging
from collections.abc import Iterator, Sequence

from reporter.source import Source
from reporter.tracking.errors import NoArtifactError
from reporter.tracking.experiments import FINISHED, each_run, find_experiment
from reporter.tracking.managed_runs import is_own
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
