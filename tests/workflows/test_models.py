"""Predictions taken from a model: in memory with `model=`, and from a run with --predict-on."""

from pathlib import Path

import lightgbm as lgb
import mlflow
import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, log_loss, mean_absolute_error, recall_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

import reporter
from reporter.errors import InputError
from reporter.tracking.categories import with_categories

_random = np.random.default_rng(0)
X = pd.DataFrame({"plan": _random.choice(["basic", "plus", "top"], 500), "zone": _random.integers(1, 4, 500) * 10})
X["monthly fee"] = _random.normal(size=500).round(3)
AMOUNT = X["monthly fee"] + 2 * (X["plan"] == "plus") - 2 * (X["zone"] == 20) + _random.normal(size=500)
Y, THREE = (AMOUNT > 0).astype(int), pd.Series(np.digitize(AMOUNT, [-1, 1]))
NUMBERS = X[["zone", "monthly fee"]]
X = X.astype({"plan": pd.CategoricalDtype(["top", "basic", "plus"]), "zone": "category"})
# Without the first of the categories, so that numbering them afresh would go wrong.
HELD = (X.index >= 300) & (X["plan"] != "top") & (X["zone"] != 10)
QUIET = {"verbose": -1, "min_data_per_group": 5}


def boosted(name, y=Y):
    """The model, and its own probabilities for the held-out rows."""
    train, classes = (X[:300], y[:300]), {"num_class": 3} if y is THREE else {}
    if name == "lightgbm":
        model = lgb.train({"objective": "softmax" if classes else "binary"} | classes | QUIET, lgb.Dataset(*train), 9)
        return model, model.predict(X[HELD])
    if name == "xgboost":
        settings = {"objective": "multi:softprob" if classes else "binary:logistic"} | classes
        model = xgb.train(settings, xgb.DMatrix(*train, enable_categorical=True), 9)
        return model, model.predict(xgb.DMatrix(X[HELD], enable_categorical=True))
    kind, own = (lgb.LGBMClassifier, QUIET) if "LGBM" in name else (xgb.XGBClassifier, {"enable_categorical": True})
    model = kind(n_estimators=9, **own)
    model = (GridSearchCV(model, {"max_depth": [2, 3]}, cv=2) if "search" in name else model).fit(*train)
    return model, model.predict_proba(X[HELD])


def log_report(actual, model, features, **options):
    with mlflow.start_run():
        return reporter.log_report(actual, model=model, features=features, format="json", **options)


@pytest.fixture
def autologging(training, monkeypatch):
    # Finding a model's requirements takes a process of its own.
    monkeypatch.setattr("mlflow.models.infer_pip_requirements", lambda *_, **__: [])
    monkeypatch.setattr("mlflow.utils.environment.infer_pip_requirements", lambda *_, **__: [])
    yield training
    for flavour in (mlflow.sklearn, mlflow.lightgbm, mlflow.xgboost):
        flavour.autolog(disable=True)


@pytest.mark.parametrize("y", [Y, THREE], ids=["binary", "multiclass"])
@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "LGBMClassifier"])
def test_a_boosted_model_gives_its_probabilities(training, name, y):
    model, proba = boosted(name, y)
    features = X[HELD] if name == "xgboost" else X[HELD].iloc[:, ::-1]
    metrics = log_report(y[HELD], model, features).metrics
    assert metrics["log_loss"].value == pytest.approx(log_loss(y[HELD], proba), rel=1e-5)
    decisions = proba.argmax(axis=1) if proba.ndim == 2 else proba > 0.5
    assert metrics["accuracy"].value == pytest.approx(accuracy_score(y[HELD], decisions))


@pytest.mark.parametrize("positive", ["kept", "left"])
def test_a_margin_ranks_either_class_and_is_no_probability(training, positive):
    y = Y.map({0: "kept", 1: "left"})
    model = LinearSVC().fit(NUMBERS[:300], y[:300])
    rows = pd.Series(model.decision_function(NUMBERS)).between(0, 1)
    metrics = log_report(y[rows], model, NUMBERS[rows], positive=positive).metrics
    assert metrics["roc_auc"].value == pytest.approx(roc_auc_score(y[rows], model.decision_function(NUMBERS[rows])))
    assert metrics["recall"].value == recall_score(y[rows], model.predict(NUMBERS[rows]), pos_label=positive)
    assert "log_loss" not in metrics or metrics["log_loss"].value is None


def test_a_regressor_of_whole_numbers_is_no_classifier(training):
    model = DecisionTreeRegressor(random_state=0).fit(NUMBERS[:300], THREE[:300])
    report = log_report(THREE[300:], model, NUMBERS[300:])
    assert report.metrics["mae"].value == pytest.approx(mean_absolute_error(THREE[300:], model.predict(NUMBERS[300:])))


@pytest.mark.parametrize(
    ("given", "told"),
    [
        ({"features": None}, "features=X_test"),
        ({"features": NUMBERS, "score": AMOUNT}, "not both"),
        ({"features": NUMBERS}, "NotFittedError"),
    ],
)
def test_a_model_that_cannot_predict_fails_no_training(training, given, told):
    with mlflow.start_run() as run:
        assert reporter.log_report(Y, model=LogisticRegression(), **given) is None
    assert told in training.tags(run.info.run_id)["reporter_error"]


@pytest.mark.parametrize(
    "name",
    ["lightgbm", "XGBClassifier"]
    + [pytest.param(name, marks=pytest.mark.slow) for name in ("xgboost", "LGBMClassifier", "LGBM search")],
)
def test_predict_on_with_an_autologged_models_categories(autologging, name):
    flavour = mlflow.sklearn if "search" in name else mlflow.xgboost if "xgb" in name.lower() else mlflow.lightgbm
    flavour.autolog(**{"serialization_format": "cloudpickle"} if flavour is mlflow.sklearn else {})
    with mlflow.start_run() as run:
        _, proba = boosted(name)
    X.assign(left=Y)[HELD].iloc[:, ::-1].to_csv("test.csv", index=False)
    report = autologging.report(run.info.run_id, predict_on="test.csv")
    assert report.metrics["log_loss"].value == pytest.approx(log_loss(Y[HELD], proba), rel=1e-5)


def test_the_watcher_scores_an_experiment_only_when_told_to(autologging, cli):
    mlflow.sklearn.autolog()
    with mlflow.start_run() as run:
        search = GridSearchCV(LogisticRegression(), {"C": [0.01, 1]}, cv=2).fit(NUMBERS[:300], Y[:300])
    NUMBERS.assign(left=Y)[300:].to_csv("test.csv", index=False)
    Path("reporter.toml").write_text('format = "json"\npredict_on = "test.csv"')
    watch = ["watch", autologging.experiment, "--once"]
    done = cli(*watch)
    assert done.out.startswith("0 reported, 3 without predictions") and "reporter run" in done.err
    assert cli(*watch, "--predict-on", "test.csv").out.startswith("1 reported, 2 without predictions, 0 bad")
    assert cli(*watch, "--predict-on", "test.csv").out.startswith("0 reported, 0 without predictions, 0 bad")
    found = autologging.client.get_run(run.info.run_id).data.metrics["reporter/log_loss"]
    assert found == pytest.approx(log_loss(Y[300:], search.predict_proba(NUMBERS[300:])))

    for fee, told in ((np.nan, "Input X contains NaN"), ("dear", "convert")):
        with pytest.raises(reporter.InputError, match=told) as raised:
            autologging.report(run.info.run_id, predict_on=NUMBERS.assign(left=Y, **{"monthly fee": fee}))
        assert "rows x" not in str(raised.value)
    with pytest.raises(reporter.InputError, match="Incompatible input types for column zone") as raised:
        autologging.report(run.info.run_id, predict_on=NUMBERS.assign(left=Y, zone=0.5))
    assert "rows x" not in str(raised.value)


def test_the_xgboost_that_garbles_categories_is_refused(monkeypatch):
    monkeypatch.setattr(xgb, "__version__", "3.1.0")
    with pytest.raises(InputError, match=r"3\.1\.1 or later"):
        with_categories(boosted("xgboost")[0], X.copy())
