"""Stored predictions to results logged on SQLite with mlflow.models.evaluate."""

import sys

import mlflow
import pandas as pd


class Stored(mlflow.pyfunc.PythonModel):
    """A static dataset gets no metric that needs scores, so a model hands over the stored ones."""

    def predict(self, table):
        return table["y_pred"].to_numpy()

    def predict_proba(self, table):
        return table.filter(like="proba_").to_numpy()


def prepare(path, tracking_uri):
    mlflow.set_tracking_uri(tracking_uri)
    mlflow.set_experiment("speed")
    # MLflow's regressor evaluation fails on pandas 3's string columns.
    return pd.read_parquet(path).astype({"region": object})


def evaluate(task, frame):
    if task == "regression":
        mlflow.models.evaluate(data=frame, targets="y_true", predictions="y_pred", model_type="regressor")
        return
    flavour = mlflow.models.Model().add_flavor("python_function", loader_module="mlflow.sklearn")
    model = mlflow.pyfunc.PyFuncModel(flavour, mlflow.sklearn._SklearnModelWrapper(Stored()))
    result = mlflow.models.evaluate(model, frame, targets="y_true", model_type="classifier", evaluators="classifier")
    assert "roc_auc" in result.metrics


if __name__ == "__main__":
    task, path, tracking_uri = sys.argv[1:]
    frame = prepare(path, tracking_uri)
    with mlflow.start_run():
        evaluate(task, frame)
