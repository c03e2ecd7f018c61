"""`log_report`, the evaluator, the demo and the examples."""

import logging
import os
import random
import runpy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import matplotlib
import mlflow
import numpy as np
import pandas as pd
import polars as pl
import pytest
from runs import mae, names_in, regression

import reporter
import reporter.pipeline

FRAME = regression()
EXAMPLES = sorted(Path(__file__).parents[2].glob("examples/*.py"))


def process_state():
    root = logging.getLogger()
    return (
        dict(dict.items(matplotlib.rcParams)),
        (root.level, list(root.handlers), logging.getLogger("mlflow").level),
        (random.getstate(), np.random.get_state()[1].tolist(), np.geterr()),
        (mlflow.active_run().info.run_id, mlflow.get_tracking_uri()),
        (dict(os.environ), names_in()),
    )


def test_one_line_logs_everything_and_leaves_the_process_as_it_was(training):
    with mlflow.start_run() as run:
        before = process_state()
        report = reporter.log_report(FRAME["y_true"], FRAME["y_pred"], unit="m")
        assert process_state() == before
        assert training.client.get_run(run.info.run_id).info.status == "RUNNING"
    assert (report.metrics["mae"].value, report.record.settings.unit) == (pytest.approx(mae(FRAME)), "m")
    assert len(training.files(run.info.run_id, training.tags(run.info.run_id)["reporter_report"])) == 3


def test_its_arguments_outrank_the_settings_file(training):
    Path("reporter.toml").write_text(
        'unit = "file"\nactual = "other"\nformat = "json"\ntracking_uri = "sqlite:///no.db"'
    )
    with mlflow.start_run():
        assert reporter.log_report(FRAME["y_true"], FRAME["y_pred"], unit="call").record.settings.unit == "call"


@pytest.mark.parametrize(
    "options", [{"untit": "m"}, {"season": "weekly"}, {"lang": "xx"}, {"slice": "absent"}, {"primary": "bug"}]
)
def test_a_failure_keeps_the_predictions_and_the_run(training, caplog, monkeypatch, options):
    if options.get("primary"):
        monkeypatch.setattr(reporter.pipeline, "make_record", lambda *a, **k: {}["https://ana:hunter2@host"])
    with mlflow.start_run() as run:
        assert reporter.log_report(FRAME, **options) is None
    run_id = run.info.run_id
    assert training.client.get_run(run_id).info.status == "FINISHED"
    assert training.tags(run_id)["reporter_error"] in caplog.text
    assert "hunter2" not in caplog.text
    assert list(training.files(run_id)) == ["reporter/predictions.parquet"]


def test_not_even_a_panic_fails_the_training(training, monkeypatch):
    def panic(*_, **__):
        raise pl.exceptions.PanicException("deep inside")

    monkeypatch.setattr(reporter.pipeline, "make_record", panic)
    with mlflow.start_run() as run:
        assert reporter.log_report(FRAME) is None
    assert "deep inside" in training.tags(run.info.run_id)["reporter_error"]


def test_inputs_that_cannot_be_paired_are_kept_where_no_report_reads_them(store):
    run, actual = store.run(), pd.Series([1.5, 2.5, 4.0], [2, 0, 1])
    assert reporter.log_report(actual, pd.Series([1.0, 2.0, 3.0]), run_id=run, tracking_uri=store.uri) is None
    kept = {Path(path).stem: pl.read_parquet(content).rows() for path, content in store.files(run).items()}
    assert kept == {"first": [(1.5, 2), (2.5, 0), (4.0, 1)], "predicted": [(1.0, 0), (2.0, 1), (3.0, 2)]}
    with pytest.raises(reporter.InputError, match="no predictions"):
        store.report(run)


def test_with_the_server_down_the_predictions_are_kept_on_disk(server, proxy, quick_retries, caplog):
    run, proxy.rule = server.run(), lambda request: "drop"
    state = random.getstate()
    assert reporter.log_report(FRAME["y_true"], FRAME["y_pred"], unit="m", run_id=run, tracking_uri=proxy.uri) is None
    (kept,) = Path("reports", run).iterdir()
    assert (str(kept) in caplog.text, random.getstate()) == (True, state)
    assert reporter.evaluate(kept).record.settings.unit == "m"


def test_with_no_run_it_starts_none(training, caplog):
    with ThreadPoolExecutor(1) as thread:
        assert thread.submit(reporter.log_report, FRAME).result() is None
    assert "No MLflow run" in caplog.text
    assert training.client.search_runs([training.experiment]) == []


def test_threads_report_on_their_own_runs(training):
    def trial(seed):
        with mlflow.start_run() as run:
            reporter.log_report(regression(seed), format="html")
        return training.client.get_run(run.info.run_id).data.metrics["reporter/mae"]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(trial, range(3))) == pytest.approx([mae(regression(seed)) for seed in range(3)])


@pytest.mark.slow
@pytest.mark.parametrize("start", ["spawn", "fork"])
@pytest.mark.parametrize(
    "before", ["pass", "trial(1)", "import polars; polars.Series(range(10**6)).to_frame('x').unique()"]
)
def test_worker_processes_report_on_their_own_runs(server, start, before):
    Path("tune.py").write_text(f"""
import multiprocessing, mlflow, reporter

def trial(n):
    mlflow.set_tracking_uri({server.uri!r})
    reporter.add_metric("own", lambda actual, predicted: predicted - actual, direction="zero")
    with mlflow.start_run(experiment_id={server.experiment!r}):
        return reporter.log_report([0.5, 1.5, 2.5] * 9, [0.5 + n, 1.5 + n, 2.5 + n] * 9).metrics["own"].value

if __name__ == "__main__":
    {before}
    with multiprocessing.get_context({start!r}).Pool(2) as pool:
        print(pool.map_async(trial, [1, 2]).get(300))
""")
    done = subprocess.run([sys.executable, "tune.py"], capture_output=True, text=True, timeout=600)
    assert done.stdout.endswith("[1.0, 2.0]\n"), done.stderr


def evaluate(store, *model, **how):
    columns = {} if model else {"predictions": "y_pred"}
    with mlflow.start_run() as run:
        result = mlflow.models.evaluate(
            *model, data=FRAME.to_pandas(), targets="y_true", model_type="regressor", **columns, **how
        )
    return result, store.tags(run.info.run_id)


def test_the_evaluator_joins_no_call_that_does_not_name_it(training):
    result, tags = evaluate(training, evaluator_config={"log_model_explainability": False})
    assert tags == {}
    assert not any("reporter" in key for key in result.metrics)


@pytest.mark.parametrize("model", [(), (lambda rows: rows["y_pred"],)])
def test_the_evaluator_reports_when_named(training, model):
    config = {"reporter": {"format": "json"}, "default": {"log_model_explainability": False}}
    result, tags = evaluate(training, *model, evaluators=["default", "reporter"], evaluator_config=config)
    assert result.metrics["reporter/mae"] == pytest.approx(result.metrics["mean_absolute_error"])
    assert "reporter_report" in tags


def test_the_evaluator_takes_the_output_column_that_is_named(training):
    def model(rows):
        return rows[["y_pred"]].assign(spread=1.0)[["spread", "y_pred"]]

    result, _ = evaluate(
        training, model, predictions="y_pred", evaluators="reporter", evaluator_config={"format": "json"}
    )
    assert result.metrics["reporter/mae"] == pytest.approx(mae(FRAME))


@pytest.mark.parametrize("whose", ["default", "reporter"])
def test_the_evaluator_judges_the_class_that_mlflow_is_told_to(training, whose):
    config = {"default": {"log_model_explainability": False}, "reporter": {"format": "json"}}
    config[whose]["pos_label"] = 0
    table = pd.DataFrame({"y": [0, 0, 0, 0, 1, 1], "p": [0, 1, 1, 1, 1, 1], "x": range(6)})
    with mlflow.start_run():
        how = {"model_type": "classifier", "evaluators": list(config), "evaluator_config": config}
        result = mlflow.models.evaluate(data=table, targets="y", predictions="p", **how)
    assert result.metrics["reporter/recall"] == 0.25


def test_the_demo_reports_on_each_task_and_can_be_repeated(cli, monkeypatch):
    # Making a database in MLflow 2 adds a log handler, which would outlive this test's captured output.
    monkeypatch.setattr(logging.root, "handlers", list(logging.root.handlers))
    Path("reporter.toml").write_text("not for the demo")
    done = cli("demo", "--format", "json")
    records = [reporter.load(path, config=os.devnull).record for path in Path().glob("reporter-demo/*/report.json")]
    assert sorted(record.task for record in records) == ["binary", "forecast", "multiclass", "regression"]
    assert all(any(each.severity in ("warning", "critical") for each in record.findings) for record in records)
    assert (done.status, "ui --backend-store-uri sqlite:///" in done.out) == (0, True)
    assert cli("demo", "--format", "json").out == done.out
    assert len(list(Path().glob("reporter-demo/artifacts/*/artifacts/reports/*"))) == 4
    assert cli("demo", "--out", ".").status == 2


@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_logs_its_report(training, monkeypatch, script):
    Path("reporter.toml").write_text('format = "json"')
    monkeypatch.setattr(mlflow, "set_experiment", lambda name: None)
    runpy.run_path(str(script))
    (run,) = training.client.search_runs([training.experiment], "tags.reporter_report LIKE '%'")
    assert "reporter_error" not in run.data.tags


@pytest.mark.slow
@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_runs_as_it_is_in_an_empty_folder(script):
    subprocess.run([sys.executable, script], check=True)
    assert len(list(Path().glob("mlruns/**/reports/*/report.pdf"))) == 1


def test_costs_are_stored_with_the_predictions_and_a_bad_one_loses_none(training):
    actual, score, amounts = np.arange(40) % 2, np.linspace(0.01, 0.99, 40), np.arange(40.0)
    with mlflow.start_run() as run:
        reporter.log_report(actual, score=score, cost_miss=amounts, cost_false_alarm=3, currency="eur", format="json")
    again = reporter.report(f"runs:/{run.info.run_id}", format="json", no_log=True)
    assert again.metrics["cost"].value == pytest.approx((amounts[1:20:2].sum() + 3 * 10) / 40)
    assert again.record.settings.currency == "EUR"
    with mlflow.start_run() as run:
        assert reporter.log_report(actual, score=score, cost_miss=-1, cost_false_alarm=3) is None
    assert reporter.report(f"runs:/{run.info.run_id}", format="json", no_log=True).record.data.rows == 40
