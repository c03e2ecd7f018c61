"""Makes runs in a real store and looks at them, through MLflow's own client."""

import tempfile
from pathlib import Path

import mlflow
import numpy as np
import polars as pl
from mlflow import MlflowClient
from mlflow_server import new_experiment

import reporter


def regression(seed=0, rows=60, noise=1.0):
    """The same actuals for every seed."""
    actual = np.random.default_rng(99).normal(20, 5, rows)
    return pl.DataFrame({"y_true": actual, "y_pred": actual + np.random.default_rng(seed).normal(0, noise, rows)})


def mae(frame):
    return (frame["y_true"] - frame["y_pred"]).abs().mean()


def names_in(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


class Store:
    """A new experiment in the store at `uri`."""

    def __init__(self, uri):
        self.uri, self.client = uri, MlflowClient(uri)
        self.experiment = new_experiment(self.client)
        self.flags = ["--tracking-uri", uri]

    def run(self, predictions=None, *, files=None, name="model", params=None, tags=None, finish=True, **options):
        run_id = self.client.create_run(self.experiment, run_name=name, tags=tags).info.run_id
        for key, value in (params or {}).items():
            self.client.log_param(run_id, key, value)
        for path, content in (files or {}).items():
            self.write(run_id, path, content)
        if predictions is not None:
            reporter.log_predictions(predictions, run_id=run_id, tracking_uri=self.uri, **options)
        if finish:
            self.client.set_terminated(run_id)
        return run_id

    def report(self, source, **options):
        return reporter.report(source, **{"tracking_uri": self.uri, "format": "json"} | options)

    def version(self, name, run_id, source=None):
        if not self.client.search_registered_models(f"name = '{name}'"):
            self.client.create_registered_model(name)
        source = source or f"{self.client.get_run(run_id).info.artifact_uri}/model"
        return f"models:/{name}/{self.client.create_model_version(name, source, run_id).version}"

    def tags(self, run_id):
        return {k: v for k, v in self.client.get_run(run_id).data.tags.items() if k.startswith("reporter_")}

    def write(self, run_id, path, content):
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, Path(path).name)
            if isinstance(content, pl.DataFrame):
                content.write_parquet(file) if file.suffix == ".parquet" else content.write_csv(file)
            else:
                file.write_bytes(content)
            self._artifacts(run_id).log_artifact(str(file), path.rpartition("/")[0] or None)

    def files(self, run_id, folder=""):
        """Every artifact's content, by its path within the folder."""
        with tempfile.TemporaryDirectory() as scratch:
            artifacts = self._artifacts(run_id)
            if not artifacts.list_artifacts(folder or None):
                return {}
            root = Path(artifacts.download_artifacts(folder, scratch))
            return {file.relative_to(root).as_posix(): file.read_bytes() for file in root.rglob("*") if file.is_file()}

    def snapshot(self, run_id):
        run = self.client.get_run(run_id)
        history = {key: len(self.client.get_metric_history(run_id, key)) for key in sorted(run.data.metrics)[:8]}
        return dict(run.info), run.data.tags, run.data.params, repr(run.data.metrics), history, self.files(run_id)

    def _artifacts(self, run_id):
        location = self.client.get_run(run_id).info.artifact_uri
        served = location.replace("mlflow-artifacts:", f"{self.uri}/api/2.0/mlflow-artifacts/artifacts")
        return mlflow.store.artifact.artifact_repository_registry.get_artifact_repository(served)
