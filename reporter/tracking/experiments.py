"""Finds experiments and pages through their runs."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from mlflow import MlflowClient
from mlflow.entities import Experiment, Run
from mlflow.exceptions import MlflowException

from reporter.errors import InputError, suggest
from reporter.redact import without_credentials
from reporter.tracking.errors import if_missing
from reporter.tracking.http_settings import is_server
from reporter.tracking.uris import run_page

PAGE = 1000
# A number, or on Azure ML a UUID.
_ID = re.compile(r"\d+|[0-9a-f-]{36}")
FINISHED = "attributes.status = 'FINISHED'"


def find_experiment(client: MlflowClient, name_or_id: str) -> Experiment:
    experiment = None
    # Databricks refuses a name that is no path.
    with suppress(InputError), if_missing(name_or_id):
        experiment = client.get_experiment_by_name(name_or_id)
    if experiment is None:
        missing = f"There is no experiment '{name_or_id}' at {without_credentials(client.tracking_uri)}."
        if not _ID.fullmatch(name_or_id):
            nearest = suggest(name_or_id, (each.name for each in client.search_experiments()))
            raise InputError(f"{missing}{nearest or ' Give its name or id.'}")
        with if_missing(f"{missing} Give its name or id."):
            experiment = client.get_experiment(name_or_id)
    if experiment.lifecycle_stage != "active":
        raise InputError(
            f"The experiment '{experiment.name}' is deleted. Restore it with `mlflow experiments restore`."
        )
    return experiment


def each_run(client: MlflowClient, experiment_ids: Sequence[str], *filters: str | None) -> Iterator[Run]:
    """Oldest first, so that runs which start meanwhile do not shift the pages."""
    text, token = " AND ".join(each for each in filters if each), None
    while True:
        try:
            page = client.search_runs(
                list(experiment_ids), text, max_results=PAGE, order_by=["attributes.start_time ASC"], page_token=token
            )
        except MlflowException as error:
            if error.error_code not in ("INVALID_PARAMETER_VALUE", "BAD_REQUEST"):
                raise
            raise InputError(
                f"MLflow refuses the filter: {error.message}\nWrite it as in \"params.model = 'a'\"."
            ) from None
        yield from page
        if not (token := page.token):
            return


def run_link(client: MlflowClient, run: Run) -> str | None:
    """The page of the run's artifacts, where the store is a server."""
    if not is_server(client.tracking_uri):
        return None
    server = without_credentials(client.tracking_uri).rstrip("/")
    return f"{server}/{run_page(run, '/artifacts')}"
