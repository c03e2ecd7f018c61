"""`autolog` and `reporter run`, with real stores. tests/capture has the choice of the final predictions."""

import os
import subprocess
import sys
from io import BytesIO
from pathlib import Path

import mlflow
import polars as pl
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, recall_score, roc_auc_score
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

import reporter

EXAMPLES = Path(__file__).parents[2] / "examples" / "unchanged"
_X, _Y = load_breast_cancer(return_X_y=True, as_frame=True)
X, X_TEST, Y, Y_TEST = train_test_split(_X.iloc[:, :2], _Y, random_state=0)
TRAINING = """\
import mlflow
from sklearn.linear_model import LinearRegression
mlflow.start_run()
LinearRegression().fit([[1], [2], [3]], [2.0, 4.0, 6.0]).score([[4], [5], [6]], [8.5, 9.5, 12.5])
"""


@pytest.fixture
def noting(training):
    reporter.autolog(format="json")
    yield training
    reporter.autolog(disable=True)


def last(store):
    return store.client.get_run(mlflow.last_active_run().info.run_id)


def stored_columns(store):
    return pl.read_parquet(BytesIO(store.files(last(store).info.run_id, "reporter")["predictions.parquet"])).columns


def python(*words, store=None):
    where = {"MLFLOW_TRACKING_URI": store.uri, "MLFLOW_EXPERIMENT_ID": store.experiment} if store else {}
    return subprocess.run([sys.executable, *words], env=os.environ | where, capture_output=True, text=True)


def test_features_are_stored_only_when_asked(noting):
    for asked in (False, True):
        reporter.autolog(format="json", store_features=asked)
        with mlflow.start_run():
            model = LogisticRegression().fit(X, Y)
            accuracy = accuracy_score(Y_TEST, model.predict(X_TEST))
        assert last(noting).data.metrics["reporter/accuracy"] == pytest.approx(accuracy)
        assert stored_columns(noting) == [*list(X)[: 2 * asked], "actual", "predicted"]


def test_a_margin_speaks_for_the_class_that_the_script_chose(noting):
    names = {0: "malignant", 1: "normal"}
    with mlflow.start_run():
        model, actual = LinearSVC().fit(X, Y.map(names)), Y_TEST.map(names)
        recall = recall_score(actual, model.predict(X_TEST), pos_label="malignant")
        area = roc_auc_score(actual, model.decision_function(X_TEST))
    metrics = last(noting).data.metrics
    assert (metrics["reporter/recall"], metrics["reporter/roc_auc"]) == pytest.approx((recall, area))


def test_an_unclear_run_says_so_unless_the_script_settles_it(noting):
    for settles in (False, True):
        with mlflow.start_run() as run:
            for strength in (0.01, 1):
                (model := LogisticRegression(C=strength).fit(X, Y)).score(X_TEST, Y_TEST)
            if settles:
                reporter.log_predictions(Y_TEST, model=model, features=X_TEST)
        tags = noting.tags(run.info.run_id)
        assert list(tags) == ["reporter_predictions"] if settles else "several models" in tags.pop("reporter_error")
        assert last(noting).info.status == "FINISHED"


def test_a_failed_run_and_one_after_switching_off_get_nothing(noting):
    with pytest.raises(ZeroDivisionError), mlflow.start_run() as failed:
        LogisticRegression().fit(X, Y).score(X_TEST, Y_TEST)
        raise ZeroDivisionError
    reporter.autolog(disable=True)
    with mlflow.start_run() as later:
        LogisticRegression().fit(X, Y).score(X_TEST, Y_TEST)
    assert noting.tags(failed.info.run_id) == noting.tags(later.info.run_id) == {}


def test_nested_runs_each_get_their_own(noting):
    expected = {}
    with mlflow.start_run() as parent:
        with mlflow.start_run(nested=True) as trial:
            expected[trial] = LogisticRegression(C=1e-4).fit(X, Y).score(X_TEST, Y_TEST)
        expected[parent] = LogisticRegression().fit(X, Y).score(X_TEST, Y_TEST)
    for run, accuracy in expected.items():
        assert noting.client.get_run(run.info.run_id).data.metrics["reporter/accuracy"] == pytest.approx(accuracy)


def test_an_evaluation_before_the_run_is_its_own_if_it_logs_the_result(noting):
    for error in (0.1, 0):
        accuracy = LogisticRegression().fit(X, Y).score(X_TEST, Y_TEST)
        with mlflow.start_run():
            mlflow.log_metric("accuracy", round(accuracy, 4) + error)
        assert not error or "outside the run" in last(noting).data.tags["reporter_error"]
    assert last(noting).data.metrics["reporter/accuracy"] == pytest.approx(accuracy)


def test_evaluations_after_the_run_are_heeded(noting):
    models, runs = [], []
    for rows in (None, (X, Y), (X_TEST[:70], Y_TEST[:70])):
        with mlflow.start_run() as run:
            models.append(LogisticRegression(C=10.0 ** -len(runs)).fit(X, Y))
            runs.append(run.info.run_id)
            if rows:
                models[-1].score(*rows)
    accuracy = models[1].score(X_TEST, Y_TEST)
    models[2].score(X_TEST[70:], Y_TEST[70:])
    reporter.autolog(disable=True)
    never, late, twice = (noting.client.get_run(run).data for run in runs)
    assert "did not evaluate it" in never.tags["reporter_error"]
    assert late.metrics["reporter/accuracy"] == pytest.approx(accuracy) and "reporter_error" not in late.tags
    assert "predates" in twice.tags["reporter_error"] and "reporter_report" in twice.tags


@pytest.mark.slow
@pytest.mark.parametrize("ours_first", [True, False])
def test_beside_mlflows_autologging_in_either_order(store, ours_first):
    calls = ["reporter.autolog(format='json')", "mlflow.autolog(log_models=False)"][:: 1 if ours_first else -1]
    lines = ["import mlflow, reporter", "from sklearn.metrics import r2_score", *calls, TRAINING, "mlflow.end_run()"]
    assert python("-c", "\n".join(lines), store=store).returncode == 0
    (run,) = store.client.search_runs([store.experiment])
    (theirs,) = (value for key, value in run.data.metrics.items() if key.startswith("LinearRegression_score"))
    assert (run.data.metrics["reporter/r2"], run.data.metrics["training_score"]) == pytest.approx((theirs, 1))


@pytest.mark.slow
@pytest.mark.parametrize("ending", ["", "raise SystemExit", "1 / 0"])
def test_a_run_left_open_is_reported_at_exit_unless_the_script_crashed(store, ending):
    Path("train.py").write_text(TRAINING + ending)
    python("-m", "reporter", "run", "train.py", store=store)
    (run,) = store.client.search_runs([store.experiment])
    assert ("reporter_report" in run.data.tags) == (ending != "1 / 0")


@pytest.mark.parametrize("ending", ["sys.exit(7)", "1 / 0", "def ("])
def test_a_script_runs_as_python_would_run_it(ending):
    Path("code").mkdir()
    Path("code/beside.py").write_text("")
    Path("code/train.py").write_text(
        "import sys, pickle, beside\nclass Own: pass\npickle.dumps(Own)\n"
        f"print(__name__, __file__, sys.argv, sys.path[0], {{'numpy', 'mlflow'}} & set(sys.modules))\n{ending}"
    )
    words = ["code/train.py", "--help", "--store-features", "--", "a b"]
    plain, noted = python(*words), python("-m", "reporter", "run", *words)
    assert (noted.returncode, noted.stdout, noted.stderr) == (plain.returncode, plain.stdout, plain.stderr)


def test_a_missing_script(cli):
    done = cli("run", "absent.py")
    assert (done.status, "there is no script" in done.err) == (2, True)


@pytest.mark.parametrize(
    "script",
    [
        pytest.param(path, id=path.stem, marks=[] if path.stem == "sklearn_pipeline" else pytest.mark.slow)
        for path in sorted(EXAMPLES.glob("*.py"))
    ],
)
def test_an_unchanged_script_gets_the_numbers_that_it_prints(server, script):
    Path("reporter.toml").write_text('format = "json"')
    done = python("-m", "reporter", "run", script, store=server)
    assert done.returncode == 0, done.stderr
    (run,) = server.client.search_runs([server.experiment], "tags.reporter_report LIKE '%'")
    printed = [line.split() for line in done.stdout.splitlines() if len(line.split()) == 2]
    held_out = {name: float(value) for name, value in printed if not name.startswith(("on_", "cross_"))}
    assert held_out and "reporter_error" not in run.data.tags
    assert {name: run.data.metrics[f"reporter/{name}"] for name in held_out} == pytest.approx(held_out, rel=1e-5)
