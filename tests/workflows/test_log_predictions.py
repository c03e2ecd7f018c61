import io
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import mae, regression
from sklearn import metrics

import reporter
from reporter.data.build.from_arrays import prepare_table
from reporter.predictions_file import FileMetadata, read_metadata, write_table

RANDOM = np.random.default_rng(0)
CLASSES = np.array(["ant", "bee", "cat"])
ACTUAL = RANDOM.choice(CLASSES, 90)
PROBA = RANDOM.dirichlet([1, 1, 1], 90)
PREDICTED = CLASSES[PROBA.argmax(axis=1)]


def reported(store, *data, **options):
    run = store.run()
    reporter.log_predictions(*data, run_id=run, tracking_uri=store.uri, **options)
    return store.report(run, no_log=True)


def test_values_are_stored_exactly(store):
    actual, ids = [1e-12, 1e10 + 0.1, float("inf"), float("nan")], ["001", "NA", "1", "=x"]
    run = store.run()
    reporter.log_predictions(actual, np.float32([0.1, 2, 3, 4]), id=ids, run_id=run, tracking_uri=store.uri)
    stored = pl.read_parquet(io.BytesIO(store.files(run)["reporter/predictions.parquet"]))
    np.testing.assert_array_equal(stored["actual"], actual)
    assert (stored["id"].to_list(), stored["predicted"].dtype) == (ids, pl.Float32)


@given(st.lists(st.floats(), min_size=1), st.sampled_from([list, tuple, np.array, pd.Series, pl.Series, pd.DataFrame]))
def test_any_container_gives_the_same_column(values, container):
    prepared = prepare_table(container(values), {"predicted": np.array(values).reshape(-1, 1)})
    for column in (prepared.options.actual, *prepared.options.predicted):
        np.testing.assert_array_equal(prepared.frame[column], values)


@pytest.mark.parametrize(
    "given",
    [
        {"proba": PROBA},
        {"score": PROBA[:, ::-1], "labels": CLASSES[::-1]},
        {"proba": pd.DataFrame(PROBA[:, [1, 0, 2]], columns=CLASSES[[1, 0, 2]])},
        {"proba": dict(zip(CLASSES, PROBA.T, strict=True))},
    ],
)
def test_probabilities_keep_their_classes(store, given):
    report = reported(store, ACTUAL, PREDICTED, **given)
    assert report.metrics["log_loss"].value == pytest.approx(metrics.log_loss(ACTUAL, PROBA))


def test_a_score_with_weights_and_a_positive_class(store):
    actual, weight = np.where(ACTUAL == "ant", "ant", "other"), RANDOM.uniform(1, 3, 90)
    report = reported(store, actual, proba=PROBA[:, 0], weight=weight, positive="ant")
    expected = metrics.roc_auc_score(actual == "ant", PROBA[:, 0], sample_weight=weight)
    assert report.metrics["roc_auc"].value == pytest.approx(expected)


def test_features_never_take_a_role(store):
    frame = regression()
    names = ["score", "time", "actual", "predicted", "y_pred", "id", "split", "fold", "series", "probability", "0.1"]
    features = pd.DataFrame(RANDOM.random((60, len(names))), columns=names).assign(region=["a", "b"] * 30)
    report = reported(store, frame["y_true"], frame["y_pred"], features=features, slice="region")
    assert (report.record.task, report.metrics["mae"].value) == ("regression", pytest.approx(mae(frame)))
    assert set(report.record.data.columns) <= {"actual", "predicted", "slice"}
    assert set(report.record.slices["region"]) == {"a", "b"}


def test_features_are_not_taken_for_probabilities(store):
    features = pd.DataFrame(PROBA, columns=CLASSES)
    assert (
        reported(store, ACTUAL, PREDICTED, features=features).to_dict()["metrics"].get("log_loss", {}).get("value")
        is None
    )


@pytest.mark.parametrize("dated", [False, True])
def test_the_history_scales_a_forecast(store, dated):
    series = pd.Series(RANDOM.normal(50, 5, 60), pd.date_range("2024-01-01", periods=60), name="sales")
    past, future = series[:40], series[40:]
    time = {"time": future.index} if dated else {}
    report = reported(store, future, np.full(20, 50.0), history=past, season=7, **time)
    assert report.metrics["mase"].value == pytest.approx((future - 50).abs().mean() / past.diff(7).abs().mean())


def test_a_second_call_replaces_rows_roles_and_history(store):
    run = store.run(regression(1, rows=80), unit="old", history=np.arange(30.0) ** 2)
    reporter.log_predictions(regression(2), run_id=run, tracking_uri=store.uri)
    record = store.report(run).record
    assert (record.data.rows, record.settings.unit, record.task) == (60, None, "regression")
    before = store.snapshot(run)
    reporter.log_predictions(regression(2), run_id=run, tracking_uri=store.uri)
    assert store.snapshot(run) == before


def test_the_run_just_ended_takes_predictions_but_never_loses_them(training):
    with mlflow.start_run() as run:
        pass
    assert run.info.run_id in reporter.log_predictions(regression(1))
    with pytest.raises(reporter.InputError, match="has other predictions"):
        reporter.log_predictions(regression(2))
    assert reporter.report(format="json").metrics["mae"].value == pytest.approx(mae(regression(1)))
    assert mlflow.active_run() is None


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (([1, 2], [1]), {}, "differ in length"),
        (([], []), {}, "no rows"),
        (([1, 2],), {}, "no predictions"),
        ((np.ones((4, 2)), np.ones((4, 3))), {}, "a column for each output"),
        ((ACTUAL,), {"proba": PROBA}, "labels=model.classes_"),
        ((ACTUAL,), {"proba": PROBA, "labels": ["a", "b"]}, "3 columns"),
        ((regression(),), {"actual": "truth"}, "'truth', which is not there"),
        ((regression(),), {"untit": "m"}, "Did you mean 'unit'"),
        ((regression(),), {"out": "x"}, "not stored"),
        ((pd.Series([1, 2, 3], [2, 0, 1]), pd.Series([2, 3, 1])), {}, "different orders"),
    ],
)
def test_bad_input_is_refused_and_writes_nothing(store, data, options, message):
    run = store.run()
    with pytest.raises(reporter.InputError, match=message):
        reporter.log_predictions(*data, run_id=run, tracking_uri=store.uri, **options)
    assert (store.files(run), store.tags(run)) == ({}, {})


def test_the_first_format_opens_and_cannot_say_where_to_write():
    metadata = (
        '{"format":1,"options":{"actual":"y_pred","predicted":["y_true"],"out":"x","predict_on":"y"},"history":null}'
    )
    regression().write_parquet("p.parquet", metadata={"mlflow-reporter": metadata})
    assert read_metadata(Path("p.parquet")).options.given() == {"actual": "y_pred", "predicted": ("y_true",)}
    assert reporter.evaluate("p.parquet").record.data.columns["actual"] == ["y_pred"]


def test_a_later_format_asks_for_an_upgrade():
    write_table(regression(), Path("p.parquet"), FileMetadata(format=2))
    with pytest.raises(reporter.InputError, match="Upgrade"):
        reporter.evaluate("p.parquet")


def test_sparse_features_do_not_stop_the_report():
    from scipy import sparse

    prepared = prepare_table([1.5, 2.5, 4.0], {"predicted": [1.0, 2.0, 4.5], "features": sparse.eye(3, format="csr")})
    assert prepared.frame.columns == ["actual", "predicted"]
