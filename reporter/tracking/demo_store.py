"""The demo's runs. This is the one place where a store is made."""

from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Param

from reporter.tracking.errors import explained
from reporter.tracking.http_settings import own_settings
from reporter.tracking.managed_runs import own_run

EXPERIMENT = "reporter-demo"
# The UI then opens on the runs, not on traces.
_KIND = {"mlflow.experimentKind": "custom_model_development"}


def demo_run(uri: str, artifacts: Path, name: str, parameters: dict[str, Any]) -> str:
    with own_settings(uri), explained(uri):
        client = MlflowClient(uri)
        found = client.get_experiment_by_name(EXPERIMENT)
        experiment_id = (
            found.experiment_id if found else client.create_experiment(EXPERIMENT, artifacts.as_uri(), _KIND)
        )
        run_id = own_run(client, experiment_id, name, "demo", name).info.run_id
        client.log_batch(run_id, params=[Param(key, str(value)) for key, value in parameters.items()])
        return run_id
