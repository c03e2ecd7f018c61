"""Which predictions are taken for a run's final ones, with the real libraries and no MLflow."""

import gc
import inspect
import pickle
import random
import tracemalloc
from itertools import pairwise

import lightgbm as lgb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
import sklearn.base
import sklearn.metrics
import xgboost as xgb
from sklearn.calibration import CalibratedClassifierCV
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.metrics import accuracy_score, f1_score, log_loss, mean_absolute_error, roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, TimeSeriesSplit, cross_val_predict, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

from reporter.capture.final import UnclearError, final_predictions
from reporter.capture.intercept import restore_all
from reporter.capture.libraries import Listener
from reporter.capture.recorder import Recorder
from reporter.capture.rows import rows_of

_random = np.random.default_rng(0)
X = _random.normal(size=(600, 4))
AMOUNT = X[:, 0] + X[:, 1] + _random.normal(size=600)
Y, THREE = (AMOUNT > 0).astype(int), np.digitize(AMOUNT, [-1, 1])
TRAIN, VALID, TEST = slice(0, 300), slice(300, 400), slice(400, 600)


@pytest.fixture
def final():
    """Listens while the test runs. Calling it ends the run."""
    recorder = Recorder(lambda: "run", keeps_features=False)
    listener = Listener(recorder)
    for module in (sklearn.base, sklearn.metrics, xgb, lgb):
        listener.listen_to(module)

    def end():
        return final_predictions(recorder.runs.pop("run"), list(recorder.fits))

    end.recorder = recorder
    yield end
    restore_all()


def fitted(model=None, y=Y):
    return (LogisticRegression() if model is None else model).fit(X[TRAIN], y[TRAIN])


def holds(found, actual, **outputs):
    assert np.array_equal(found.actual, actual)
    assert found.outputs.keys() == outputs.keys()
    assert all(np.array_equal(found.outputs[role], values) for role, values in outputs.items())


def unclear(final, why):
    with pytest.raises(UnclearError, match=why):
        final()


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(),
        make_pipeline(StandardScaler(), LogisticRegression()),
        GridSearchCV(make_pipeline(StandardScaler(), LogisticRegression()), {"logisticregression__C": [0.1, 1]}),
        BaggingClassifier(n_estimators=3, random_state=0),
        xgb.XGBClassifier(n_estimators=5),
        lgb.LGBMClassifier(n_estimators=5, verbose=-1),
    ],
    ids=lambda model: type(model).__name__,
)
def test_labels_and_probabilities_of_the_held_out_rows(final, model):
    cross_val_score(model, X, Y, cv=2, scoring=lambda model, X, y: accuracy_score(y, model.predict(X)))
    fitted(model).score(X[TRAIN], Y[TRAIN])
    model.score(X[TEST], Y[TEST])
    roc_auc_score(y_score=model.predict_proba(X[TEST])[:, 1], y_true=Y[TEST])
    permutation_importance(model, X[VALID], Y[VALID], n_repeats=1)
    holds(final(), Y[TEST], predicted=model.predict(X[TEST]), proba=model.predict_proba(X[TEST]))


def test_a_search_and_its_best_estimator_are_one_model(final):
    search = fitted(GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, scoring="neg_log_loss"))
    search.score(X[TEST], Y[TEST])
    accuracy_score(Y[TRAIN], search.best_estimator_.predict(X[TRAIN]))
    accuracy_score(Y[TEST], search.best_estimator_.predict(X[TEST]))
    holds(final(), Y[TEST], predicted=search.predict(X[TEST]), proba=search.predict_proba(X[TEST]))


@pytest.mark.parametrize("rows", [TRAIN, slice(10, 30), slice(None), slice(250, 600), np.arange(300)[::-1]])
def test_rows_that_were_fitted_on_are_never_the_test_set(final, rows):
    model = LogisticRegression().fit(pd.DataFrame(X[TRAIN]), Y[TRAIN])
    model.score(X[rows], Y[rows])
    unclear(final, "training rows")
    pickle.loads(pickle.dumps(model)).score(X[rows], Y[rows])
    unclear(final, "training rows")


def test_batches_of_several_epochs_are_all_training_rows(final):
    model = SGDClassifier(random_state=0)
    for rows in np.tile(np.arange(300).reshape(30, 10), (3, 1)):
        model.partial_fit(X[rows], Y[rows], classes=[0, 1])
    model.score(X[:50], Y[:50])
    model.score(X[TEST], Y[TEST])
    holds(final(), Y[TEST], predicted=model.predict(X[TEST]))


@pytest.mark.parametrize("levels", [1, 2, 3, 5, 8])
def test_new_rows_that_look_like_training_rows_are_held_out(final, levels):
    coarse = pd.DataFrame(np.random.default_rng(levels).integers(0, levels + 1, size=(600, 4)))
    model = LogisticRegression().fit(coarse[TRAIN], Y[TRAIN])
    model.score(coarse[TEST].reset_index(drop=True), Y[TEST])
    model.score(coarse[20:120], Y[20:120])
    model.score(coarse, Y)
    assert np.array_equal(final().actual, Y[TEST])


def test_the_same_rows_in_any_container():
    table = np.where(X > 0, X, 0)
    forms = [
        pd.DataFrame(table),
        pl.DataFrame(table),
        table.tolist(),
        scipy.sparse.csc_matrix(table),
        table.astype("f"),
    ]
    assert all(rows_of(form).is_same(rows_of(table)) for form in forms)
    mixed = pd.DataFrame({"a": ["x", "y", "x"], "b": [1, 2, 3]})
    assert rows_of(mixed.astype({"a": "category"})).is_same(rows_of(mixed.to_numpy()))


def test_text(final):
    texts = [f"word{round(each, 1)} number{n}" for n, each in enumerate(AMOUNT)]
    model = make_pipeline(TfidfVectorizer(), LinearSVC()).fit(texts[TRAIN], Y[TRAIN])
    model.score(texts[:100], Y[:100])
    roc_auc_score(Y[TEST], model.decision_function(texts[TEST]))
    holds(final(), Y[TEST], margin=model.decision_function(texts[TEST]))


def test_several_models_or_sets_are_not_guessed_at(final):
    one, other = fitted(), fitted(LogisticRegression(C=1.0001))
    outputs = [model.predict(X[TEST]) for model in (one, other)]
    assert np.array_equal(*outputs)
    for each in outputs:
        accuracy_score(Y[TEST], each)
    unclear(final, "LogisticRegression on 200 rows, LogisticRegression on 200 rows")
    for rows in (VALID, TEST):
        one.score(X[rows], Y[rows])
    unclear(final, "on 100 rows, LogisticRegression on 200 rows")
    for folds in (KFold(3), TimeSeriesSplit(3)):
        for train, test in folds.split(X):
            one.fit(X[train], Y[train]).score(X[test], Y[test])
        unclear(final, "several models")


def test_validation_rows_that_the_final_model_is_fitted_on(final):
    fitted().score(X[VALID], Y[VALID])
    model = LogisticRegression().fit(X[:400], Y[:400])
    model.score(X[TEST], Y[TEST])
    holds(final(), Y[TEST], predicted=model.predict(X[TEST]))


@pytest.mark.parametrize("library", ["xgboost", "lightgbm", "XGBClassifier", "LGBMClassifier"])
def test_rows_that_stop_the_training_are_not_the_test_set(final, library):
    stop, valid = [lgb.early_stopping(2, verbose=False)], (X[VALID], Y[VALID])
    if library == "xgboost":
        sets = xgb.DMatrix(X[TRAIN], Y[TRAIN]), xgb.DMatrix(*valid)
        model = xgb.train({"objective": "binary:logistic"}, sets[0], evals=[(sets[1], "v")], early_stopping_rounds=2)
    elif library == "lightgbm":
        settings = {"objective": "binary", "verbose": -1}
        model = lgb.train(settings, lgb.Dataset(X[TRAIN], Y[TRAIN]), 20, [lgb.Dataset(*valid)], callbacks=stop)
    elif library == "XGBClassifier":
        model = xgb.XGBClassifier(early_stopping_rounds=2).fit(X[TRAIN], Y[TRAIN], eval_set=[valid])
    else:
        model = lgb.LGBMClassifier(verbose=-1).fit(X[TRAIN], Y[TRAIN], eval_set=[valid], callbacks=stop)

    def evaluate(rows):
        table = xgb.DMatrix(X[rows]) if library == "xgboost" else X[rows]
        accuracy_score(Y[rows], model.predict(table) > 0.5)

    evaluate(TRAIN), evaluate(VALID)
    unclear(final, "stopped the training")
    evaluate(TEST), evaluate(VALID), evaluate(TRAIN)
    assert np.array_equal(final().actual, Y[TEST])


def test_rows_that_were_only_watched_are_held_out(final):
    for model in (xgb.XGBClassifier(n_estimators=3), lgb.LGBMClassifier(n_estimators=3, verbose=-1)):
        model.fit(X[TRAIN], Y[TRAIN], eval_set=[(X[TEST], Y[TEST])]).score(X[TEST], Y[TEST])
        assert np.array_equal(final().actual, Y[TEST])


def test_the_best_round_is_the_same_model_whether_or_not_it_is_asked_for(final):
    sets = {"X": X[TRAIN], "y": Y[TRAIN], "eval_set": [(X[VALID], Y[VALID])]}
    light = lgb.LGBMClassifier(verbose=-1).fit(**sets, callbacks=[lgb.early_stopping(2, verbose=False)])
    extreme = xgb.XGBClassifier(early_stopping_rounds=2).fit(**sets)
    rounds = {"num_iteration": light.best_iteration_}, {"iteration_range": (0, extreme.best_iteration + 1)}
    for model, best in zip((light, extreme), rounds, strict=True):
        model.score(X[TEST], Y[TEST])
        log_loss(Y[TEST], model.predict_proba(X[TEST], **best))
        holds(final(), Y[TEST], predicted=model.predict(X[TEST]), proba=model.predict_proba(X[TEST]))


def test_the_scripts_names_tell_validation_from_test(final):
    def evaluate(model, table, y_test):
        return model.score(table, y_test)

    y_val, y_test = Y[VALID], Y[TEST]
    models = [fitted(LogisticRegression(C=strength)) for strength in (1e-3, 1)]
    best = max(models, key=lambda model: evaluate(model, X[VALID], y_val))
    evaluate(best, X[TEST], y_test)
    holds(final(), y_test, predicted=best.predict(X[TEST]))
    evaluate(models[0], X[TEST], y_test), evaluate(models[1], X[VALID], y_val)
    unclear(final, "several models")


def test_the_name_tells_training_rows_of_a_model_fitted_elsewhere(final):
    y_train, model = Y[TRAIN], pickle.loads(pickle.dumps(fitted()))
    final.recorder.fits.clear()
    model.score(X[TRAIN], y_train)
    unclear(final, "training rows")


def test_training_rows_on_another_scale(final):
    actual, scaled = pd.Series(Y), StandardScaler().fit_transform
    model = LogisticRegression().fit(scaled(X[TRAIN]), actual[TRAIN])
    model.score(X[TRAIN], Y[TRAIN])
    model.score(scaled(X), actual)
    model.score(scaled(X[:100]), actual[:100])
    unclear(final, "training rows")
    model.score(scaled(X[TEST]), actual[TEST].reset_index(drop=True))
    assert np.array_equal(final().actual, Y[TEST])


def test_a_calibrated_model_keeps_its_training_rows(final):
    frozen = pytest.importorskip("sklearn.frozen").FrozenEstimator(fitted())
    CalibratedClassifierCV(frozen).fit(X[VALID], Y[VALID]).score(X[TRAIN], Y[TRAIN])
    unclear(final, "training rows")


def test_folds_before_the_final_fit(final):
    out_of_fold = np.zeros(400)
    for train, test in KFold(2).split(X[:400]):  # as large as the test set
        model = LogisticRegression().fit(X[train], Y[train])
        model.score(X[test], Y[test])
        out_of_fold[test] = model.predict_proba(X[test])[:, 1]
    roc_auc_score(Y[:400], out_of_fold)
    model.fit(X[:400], Y[:400]).score(X[TEST], Y[TEST])
    holds(final(), Y[TEST], predicted=model.predict(X[TEST]))


def test_a_backtest_of_unequal_months_is_not_taken_for_its_last(final):
    for start, end in pairwise([200, 293, 377, 470]):
        LogisticRegression().fit(X[:start], Y[:start]).score(X[start:end], Y[start:end])
    unclear(final, "several models")


def test_logarithms_give_way_to_the_amounts(final):
    output = fitted(LinearRegression(), AMOUNT).predict(X[TEST])
    mean_absolute_error(np.expm1(AMOUNT[TEST]), np.expm1(output))
    mean_absolute_error(AMOUNT[TEST], output)
    holds(final(), np.expm1(AMOUNT[TEST]), predicted=np.expm1(output))


def test_of_the_classes_one_and_two_the_first_is_positive(final):
    f1_score(Y[TEST] + 1, fitted(y=Y + 1).predict(X[TEST]))
    assert final().extras == {"positive": 1}


def test_the_scripts_own_threshold_is_kept_and_a_sweep_is_unclear(final):
    proba = fitted().predict_proba(X[TEST])
    f1_score(Y[TEST], (proba[:, 1] > 0.3).astype(int))
    holds(final(), Y[TEST], predicted=proba[:, 1] > 0.3, proba=proba)
    for threshold in (0.3, 0.5):
        f1_score(Y[TEST], proba[:, 1] > threshold)
    unclear(final, "several thresholds")


def test_a_change_of_scale_and_a_change_in_place(final):
    model = fitted(LinearRegression(), AMOUNT)
    mean_absolute_error(np.exp(AMOUNT[TEST]), np.exp(model.predict(X[TEST])))
    holds(final(), np.exp(AMOUNT[TEST]), predicted=np.exp(model.predict(X[TEST])))
    output = model.predict(X[TEST])
    output[output < 0] = 0
    mean_absolute_error(AMOUNT[TEST], output)
    output[:] = 0
    holds(final(), AMOUNT[TEST], predicted=model.predict(X[TEST]).clip(0))


def test_classes_given_to_a_ranking_metric_are_no_scores(final):
    model = fitted()
    roc_auc_score(Y[TEST], model.predict(X[TEST]))
    holds(final(), Y[TEST], predicted=model.predict(X[TEST]))


def test_arguments_in_the_wrong_order(final):
    output = fitted().predict(X[TEST])
    accuracy_score(output, Y[TEST])
    holds(final(), Y[TEST], predicted=output)


def test_one_class_against_the_rest(final):
    model = fitted(y=THREE)
    proba = model.predict_proba(X[TEST])
    roc_auc_score(THREE[TEST] == 1, proba[:, 1])
    holds(final(), THREE[TEST] == 1, score=proba[:, 1])
    for label in range(3):
        roc_auc_score(THREE[TEST] == label, proba[:, label])
    log_loss(THREE[TEST], proba)
    holds(final(), THREE[TEST], proba=proba)


def test_groups_resamples_and_baselines_do_not_hide_the_whole(final):
    model = fitted()
    accuracy_score(Y[TRAIN], cross_val_predict(model, X[TRAIN], Y[TRAIN]))
    output, group = model.predict(X[TEST]), X[TEST, 2] > 0
    for rows in (group, *np.random.default_rng(0).integers(200, size=(40, 200))):
        accuracy_score(Y[TEST][rows], output[rows])
    accuracy_score(Y[TEST], output)
    model.score(X[TEST][group], Y[TEST][group])
    accuracy_score(Y[TEST], np.ones(200))
    fitted(DummyClassifier(strategy="uniform")).score(X[TEST], Y[TEST])
    holds(final(), Y[TEST], predicted=output)


def test_a_blend_is_not_taken_for_one_of_its_members(final):
    models = fitted(), fitted(DecisionTreeClassifier(max_depth=3))
    one, other = (model.predict_proba(X[TEST])[:, 1] for model in models)
    for metric, blend in ((roc_auc_score, one + other), (accuracy_score, one + other > 1)):
        accuracy_score(Y[TEST], models[0].predict(X[TEST]))
        metric(Y[TEST], blend)
        unclear(final, "not those of one")


def test_weights_and_the_positive_class_follow_the_script(final):
    names, weight = np.array(["kept", "left"])[Y], np.arange(200.0)
    f1_score(names[TEST], fitted(y=names).predict(X[TEST]), pos_label="kept", sample_weight=weight)
    extras = final().extras
    assert (extras.pop("weight").tolist(), extras) == (weight.tolist(), {"positive": "kept"})


def test_nothing_that_the_script_can_see_changes(final):
    def train():
        np.random.seed(0), random.seed(0)
        model = RandomForestClassifier(3).fit(X[TRAIN], Y[TRAIN])
        with pytest.raises(ValueError, match="inconsistent numbers"):
            accuracy_score([1, 0], [1])
        signatures = [inspect.signature(each) for each in (model.fit, accuracy_score)]
        return model.score(X[TEST], Y[TEST]), vars(model).keys(), np.random.random(), random.random(), signatures

    noted = train()
    restore_all()
    assert train() == noted
    assert len(final.recorder.fits) == 1


def test_a_fault_in_taking_notes_costs_only_the_report(final, monkeypatch):
    monkeypatch.setattr("reporter.capture.recorder.rows_of", lambda table: 1 / 0)
    assert fitted().score(X[TEST], Y[TEST]) > 0.7
    unclear(final, "ZeroDivisionError")


@pytest.mark.slow
def test_memory_stays_flat_in_a_loop(final):
    table, model, held = np.tile(X, (20, 1)), LinearRegression(), []
    tracemalloc.start()
    for _ in range(2):
        for step in range(40):
            model.fit(X[TRAIN], AMOUNT[TRAIN]).score(table + step + 1, table[:, 0])
        gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[1] - held[0] < table.nbytes
    unclear(final, "over 32")


def test_an_earlier_run_of_the_same_model_leaves_no_doubt(final):
    for run in ("earlier", "run"):
        final.recorder.active_run = lambda run=run: run
        proba = fitted(xgb.XGBClassifier(n_estimators=3)).predict_proba(X[TEST])
        f1_score(Y[TEST], proba[:, 1] > 0.3)
    holds(final(), Y[TEST], predicted=proba[:, 1] > 0.3, proba=proba)
