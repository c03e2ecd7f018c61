"""Several outputs and labels from a training script, through a run to its sign-off."""

import mlflow
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import f1_score, r2_score, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

import reporter
from reporter.data.build.from_arrays import prepare_table

RANDOM = np.random.default_rng(4)
X = pd.DataFrame(RANDOM.normal(size=(300, 3)), columns=["a", "b", "c"])
Y = pd.DataFrame(
    X.to_numpy() * [1, 50, 3] + RANDOM.normal(size=(300, 3)) * [1, 20, 1], columns=["heat", "cool", "wind"]
)
TAGS, GIVEN = Y > 0, X.set_axis(Y.columns, axis=1) > 0


def record_of(*data, **options):
    prepared = prepare_table(data[0], {"predicted": data[1], **options})
    return reporter.evaluate(prepared.frame, **prepared.options.given()).record


def sets(frame, kind):
    return [kind(frame.columns[row]) for row in frame.to_numpy()]


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ((TAGS, GIVEN[["wind", "heat", "cool"]]), {}),
        ((TAGS.to_numpy(), GIVEN.to_numpy()), {"labels": list(Y)}),
        ((TAGS, GIVEN.to_numpy()[:, ::-1]), {"labels": list(Y)[::-1]}),
        ((TAGS, None), {"proba": {name: 0.1 + 0.8 * GIVEN[name] for name in list(Y)[::-1]}}),
        ((sparse.csr_matrix(TAGS), sparse.csr_matrix(GIVEN)), {"labels": list(Y)}),
        ((sets(TAGS, set), sets(GIVEN, set)), {}),
        ((pd.Series(sets(TAGS, list)), sets(GIVEN, list)), {"features": X}),
        ((sets(TAGS, list), None), {"proba": 0.1 + 0.8 * GIVEN.to_numpy(), "labels": list(Y)}),
        ((X.join(TAGS), GIVEN.to_numpy()), {"actual": list(Y)}),
    ],
)
def test_labels_as_a_script_has_them(data, options):
    targets = record_of(*data, **options).targets
    assert [targets[name].metrics["f1"].value for name in Y] == pytest.approx(f1_score(TAGS, GIVEN, average=None))


@pytest.mark.parametrize(
    "model", [OneVsRestClassifier(LogisticRegression()), RandomForestClassifier(5, max_depth=2, random_state=0)]
)
def test_a_classifier_gives_each_label_its_scores(training, model):
    chances = model.fit(X, TAGS).predict_proba(X)
    chances = np.array(chances)[:, :, 1].T if isinstance(chances, list) else chances
    with mlflow.start_run():
        report = reporter.log_report(TAGS, model=model, features=X, format="json")
    assert set(report.record.targets) == set(Y)
    assert report.metrics["roc_auc"].value == pytest.approx(roc_auc_score(TAGS, chances))


def test_a_logged_model_predicts_on_a_table_of_several_targets(training, tmp_path):
    model = LinearRegression().fit(X, Y)
    with mlflow.start_run() as run:
        mlflow.sklearn.save_model(model, tmp_path / "model", pip_requirements=[], serialization_format="cloudpickle")
        mlflow.log_artifacts(tmp_path / "model", "model")
    report = reporter.evaluate(run.info.run_id, predict_on=X.join(Y), actual=list(Y))
    assert report.metrics["r2"].value == pytest.approx(r2_score(Y, model.predict(X)))
    assert set(report.record.targets) == set(Y)


def test_a_run_is_reported_on_from_what_it_logged(training):
    model = LinearRegression().fit(X, Y)
    with mlflow.start_run() as run:
        reporter.log_predictions(Y, model=model, features=X)
    report = reporter.report(run.info.run_id, format="json")
    each = r2_score(Y, model.predict(X), multioutput="raw_values")
    logged = training.client.get_run(run.info.run_id).data.metrics
    assert [logged[f"reporter/target/{name}/r2"] for name in Y] == pytest.approx(each)
    assert report.to_frame().query("target == 'cool' and metric == 'r2'")["value"].item() == pytest.approx(each[1])
    one = reporter.evaluate(run.info.run_id, actual="cool_true", predicted="cool_pred")
    assert (one.record.task, one.metrics["r2"].value) == ("regression", pytest.approx(each[1]))
