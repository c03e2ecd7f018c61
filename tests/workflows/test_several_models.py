"""A run whose one table holds several models."""

import mlflow
import pytest
from runs import mae, regression

import reporter

FRAME = regression()
WORSE = FRAME["y_pred"] + 5


def test_log_report_compares_the_models_of_its_table(training):
    with mlflow.start_run() as run:
        report = reporter.log_report({"y": FRAME["y_true"], "ridge": FRAME["y_pred"], "knn": WORSE}, format="json")
    assert (report.record.kind, list(report.record.models)) == ("comparison", ["ridge", "knn"])
    assert training.tags(run.info.run_id)["reporter_report"].endswith(report.record.id)
    assert reporter.load(run.info.run_id).record.models["ridge"].metrics["mae"].value == pytest.approx(mae(FRAME))


def test_tables_appended_by_log_table_are_not_pooled(training):
    with mlflow.start_run() as run:
        for guess in (FRAME["y_pred"], WORSE):
            mlflow.log_table({"y_true": list(FRAME["y_true"]), "y_pred": list(guess)}, "predictions.json")
    models = reporter.report(run.info.run_id, format="json").record.models
    assert list(models) == ["table 1", "table 2"]
    assert models["table 1"].metrics["mae"].value == pytest.approx(mae(FRAME))
