"""What autologging needs to know of MLflow's runs."""

import mlflow
from mlflow import MlflowClient

# Every way of ending a run comes here.
END_RUN = MlflowClient.set_terminated


def ended_run(_client: MlflowClient, run_id: str, *_: object, **__: object) -> tuple[str, str]:
    """From the arguments of `END_RUN`."""
    return run_id, mlflow.get_tracking_uri()


def active_run() -> tuple[str, str] | None:
    """Its id and its server, which the script may change before the run is reported."""
    run = mlflow.active_run()
    return (run.info.run_id, mlflow.get_tracking_uri()) if run else None
