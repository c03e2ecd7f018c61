"""Runs that this package makes: one for a comparison, and one for the reports of a model that has no run."""

from mlflow import MlflowClient
from mlflow.entities import Run

from reporter.tracking import tags
from reporter.tracking.experiments import find_experiment
from reporter.tracking.http_settings import ensure
from reporter.tracking.mlflow_internals import databricks_user
from reporter.tracking.tagging import model_state, tag_model
from reporter.tracking.uris import Target

EXPERIMENT = "Model reports"


def own_run(client: MlflowClient, experiment_id: str, name: str, key: str, value: str, **more: str) -> Run:
    """The run with this tag, made if there is none. Of two made at once, the later is deleted by its maker."""

    def found() -> list[Run]:
        runs = client.search_runs([experiment_id], f"tags.{key} = '{value}'")
        return sorted(runs, key=lambda run: (run.info.start_time, run.info.run_id))

    made: list[Run] = []
    if not (runs := found()):
        ensure(lambda: made.append(client.create_run(experiment_id, tags={key: value, **more}, run_name=name)), found)
        runs = found() or made
    run = runs[0]
    # MLflow 2 sends the request again if its answer is lost, which makes a twin with the same start time.
    for spare in runs[1:]:
        if made and spare.info.start_time == made[0].info.start_time:
            client.delete_run(spare.info.run_id)
    if run.info.status != "FINISHED":
        client.set_terminated(run.info.run_id)
    return run


def home_for(client: MlflowClient, target: Target) -> Run:
    state = model_state(str(target))
    run = own_run(client, experiment_for(client, target), f"Reports on {target.origin.name}", tags.HOME_OF, state)
    tag_model(client, target, {tags.HOME: run.info.run_id})
    return run


def experiment_for(client: MlflowClient, target: Target) -> str:
    if holder := (target.run and target.run.info) or target.logged_model:
        return holder.experiment_id
    name = _experiment_name(client.tracking_uri)
    if client.get_experiment_by_name(name) is None:
        ensure(lambda: client.create_experiment(name), lambda: client.get_experiment_by_name(name))
    return find_experiment(client, name).experiment_id


def _experiment_name(uri: str) -> str:
    if uri.startswith("databricks"):  # a path; under /Shared, everyone could read the reports
        return f"/Users/{databricks_user(uri)}/{EXPERIMENT}"
    return EXPERIMENT.replace(" ", "-") if uri.startswith("azureml:") else EXPERIMENT


def is_own(run: Run) -> bool:
    return tags.COMPARISON in run.data.tags or tags.HOME_OF in run.data.tags
